#!/bin/sh
# Installs both pinned versions of Codex beside this script, in node_modules. They run on .node/bin/node:
# a link to the node on PATH if that is new enough, or else a Node from conda-forge.
set -eu
cd "$(dirname "$0")"
oldest=22 # The TypeScript version refuses to start on less.

fail() {
    echo "install.sh: $1" >&2
    exit 1
}

will_do() {
    "$1" -e "process.exit(parseInt(process.versions.node) >= $oldest ? 0 : 1)" 2>/dev/null
}

rm -f .installed
if ! will_do .node/bin/node; then
    rm -rf .node
    if will_do node; then
        mkdir -p .node/bin
        # A version manager's shim needs the user's home, which an agent does not get, so link the binary.
        ln -s "$(node -p process.execPath)" .node/bin/node
    elif command -v micromamba >/dev/null; then
        micromamba create --quiet --yes --prefix "$PWD/.node" --override-channels --channel conda-forge nodejs=26.10.0
    else
        fail "Codex needs Node $oldest or later. Put one on PATH, or install micromamba, which can fetch one."
    fi
fi

PATH=$PWD/.node/bin:$PATH
command -v npm >/dev/null || fail "npm is not on PATH. Install it with Node $oldest or later."
npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
cp package-lock.json .installed
