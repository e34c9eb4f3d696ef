#!/bin/sh
# Installs the pinned SDKs beside this script, in .venv and node_modules. PYTHON names the interpreter.
set -eu
cd "$(dirname "$0")"
python=${PYTHON:-python3}

fail() {
    echo "install.sh: $1" >&2
    exit 1
}

"$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
    fail "$python is not Python 3.11 or later. Name one that is: PYTHON=python3.12 $0"
command -v npm >/dev/null || fail "npm is not on PATH. Install Node 20 or later."

"$python" -m venv .venv
.venv/bin/python -m pip install --quiet --disable-pip-version-check --requirement requirements.txt
npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
