#!/bin/sh
# Makes .venv-serve: Python 3.12, Aegra, and Counterpoint without its embedder. What is missing comes from conda-forge.
set -eu
venv=.venv-serve

from_conda_forge() { # FOLDER, WHAT TO SAY IF IT CANNOT, PACKAGES...
    folder=$1 otherwise=$2
    shift 2
    command -v micromamba >/dev/null || { echo "Error: $otherwise, or install micromamba." >&2; exit 2; }
    micromamba create --quiet --yes --prefix "$PWD/$folder" --override-channels --channel conda-forge "$@"
}

python_312() {
    for python in "${SERVE_PYTHON:-python3.12}" python3 "$(pyenv prefix 3.12 2>/dev/null)/bin/python3.12" "$venv-python/bin/python"; do
        "$python" -c 'import ensurepip, sys; sys.exit(sys.version_info[:2] != (3, 12))' 2>/dev/null && return
    done
    from_conda_forge "$venv-python" "Aegra needs Python 3.12. Name it with SERVE_PYTHON=PATH" python=3.12
}

if [ ! -x $venv/bin/python ]; then
    python_312
    "$python" -m venv $venv
fi

if [ -z "${DATABASE_URL:-}" ]; then
    missing=
    PATH=$PATH:$venv/programs/bin
    command -v postgres >/dev/null || ls /usr/lib/postgresql/*/bin/postgres >/dev/null 2>&1 || missing=postgresql
    command -v redis-server >/dev/null || missing="$missing redis-server"
    # shellcheck disable=SC2086
    [ -z "$missing" ] || from_conda_forge $venv/programs "Run \`apt-get install $missing\`" $missing
fi

if ! cat pyproject.toml constraints.txt apps/serve/constraints.txt | cmp -s - $venv/.installed; then
    $venv/bin/python -c 'import tomllib
for line in tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"]:
    line.startswith("sentence-transformers") or print(line)' >$venv/requirements.txt
    awk -F== '!seen[tolower($1)]++' apps/serve/constraints.txt constraints.txt >$venv/constraints.txt
    install="$venv/bin/python -m pip install --quiet --disable-pip-version-check --constraint $venv/constraints.txt"
    $install --requirement $venv/requirements.txt aegra-api pytest hypothesis psutil
    $install --no-deps --editable .
    cat pyproject.toml constraints.txt apps/serve/constraints.txt >$venv/.installed
fi
