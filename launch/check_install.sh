#!/usr/bin/env bash
# Installs the last commit from a wheel and from a git URL, each in a new environment outside the
# checkout, and runs the screen there beside a user's own `experiments` folder.
#
#   launch/check_install.sh
set -euo pipefail
checkout=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT
cd "$home"
unset PYTHONPATH
export JAXTUTOR_CACHE=$home/cache

check() {
    "${PYTHON:-python3}" -m venv "$1"
    "$1/bin/python" -m pip install --quiet "$2"
    mkdir -p "$1-project/experiments"
    cd "$1-project"
    echo 'import jaxtutor.kernels.returns' >experiments/mine.py
    "$home/$1/bin/python" -m experiments.mine
    "$home/$1/bin/python" -m experiments.screen --dataset=demo_a --preset=quick --set rewards=pfl_gain
    test -s runs/screen-demo_a-quick/report.html
    ls "$home/$1"/lib/*/site-packages/jaxtutor/py.typed
    cd ..
    echo "The screen runs from $1."
}

git clone --quiet "$checkout" source
"${PYTHON:-python3}" -m pip wheel --quiet --no-deps ./source
check wheel "$home"/jaxtutor-*.whl
check git "git+file://$checkout"
