#!/bin/sh
# usage: install.sh EXAMPLE
# Installs the agents that an example pins into its folder, unless they are there. PYTHON names the interpreter.
set -eu
python=${PYTHON:-python3}

fail() {
    echo "install.sh: $1" >&2
    exit 2
}

cd "$(dirname "$0")"
case ${1:-} in
acp | terminal) cd gemini-qwen ;;
codex | gemini-qwen | induscode | openai-agents | support | text-calls) cd "$1" ;;
# `parity` installs its releases.
gradio) exit 0 ;;
twins/langchain | twins/openai-agents | twins/strands) cd "$1" ;;
*) fail "Name an example: acp, codex, gemini-qwen, gradio, induscode, openai-agents, support, terminal,
text-calls, twins/langchain, twins/openai-agents or twins/strands." ;;
esac

pins() {
    cat package-lock.json requirements*.txt 2>/dev/null || true
}

is_node_22() {
    "$1" -e "process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)" 2>/dev/null
}

# Qwen Code, the TypeScript Codex, the AI SDK and Strands need Node 22, so they get one in .node.
if grep -qF '/.node/bin/node' parity.toml 2>/dev/null; then
    if ! is_node_22 .node/bin/node; then
        rm -rf .node .installed
        if is_node_22 node; then
            mkdir -p .node/bin
            # The binary itself: a version manager's shim needs the user's home, which an agent does not get.
            ln -s "$(node -p process.execPath)" .node/bin/node
        elif command -v micromamba >/dev/null; then
            micromamba create --quiet --yes --prefix "$PWD/.node" --override-channels --channel conda-forge nodejs=26.10.0
        else
            fail "This needs Node 22 or later. Put one on PATH, or install micromamba, which can fetch one."
        fi
    fi
    PATH=$PWD/.node/bin:$PATH
fi

if pins | cmp -s - .installed; then
    exit 0
fi
rm -f .installed

# requirements.txt goes into .venv, and requirements-1.2.txt into .venv/1.2.
for file in requirements*.txt; do
    [ -f "$file" ] || continue
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        fail "$python is not Python 3.11 or later. Name one that is: PYTHON=python3.12 $0 $1"
    venv=.venv/$(echo "$file" | sed 's/^requirements-*//; s/\.txt$//')
    "$python" -m venv "$venv"
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --requirement "$file"
done
if [ -f package-lock.json ]; then
    command -v npm >/dev/null || fail "npm is not on PATH. Install it with Node 20 or later."
    npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
fi
pins >.installed
