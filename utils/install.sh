#!/usr/bin/env bash
# Installs this checkout into .venv, unless that is up to date: install.sh [EXTRA]
# PYTHON chooses the interpreter.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
extra=${1:-}
stamp=$root/.venv/installed-${extra:-base}.toml
cmp -s "$root/pyproject.toml" "$stamp" && exit

version=$(cat "$root/.python-version")
new_enough() { "$1" -c "import sys; sys.exit(sys.version_info < (${version/./, }))" 2>/dev/null; }
# A .venv of an older Python, or one left half made, is made again.
if [ ! -x "$root/.venv/bin/pip" ] || ! new_enough "$root/.venv/bin/python"; then
  export PYENV_DIR=$root # Where pyenv looks for .python-version.
  found=
  for python in ${PYTHON:+"$PYTHON"} "python$version" python3; do
    if new_enough "$python"; then
      found=$python
      break
    fi
  done
  [ -n "$found" ] || { echo "error: emorec needs Python $version. Set PYTHON to its path." >&2; exit 1; }
  "$found" -m venv --clear "$root/.venv"
fi
echo "Installing emorec into $root/.venv. This takes a minute, once." >&2
if ! "$root/.venv/bin/python" -m pip install --prefer-binary --editable "$root${extra:+[$extra]}" >"$root/.venv/install.log" 2>&1; then
  tail -n 20 "$root/.venv/install.log" >&2
  echo "error: the installation failed. Its log is $root/.venv/install.log" >&2
  exit 1
fi
# pip does this for any but an editable package. Each step starts Python anew, maybe with no right to write.
"$root/.venv/bin/python" -m compileall -q "$root/src"
cp "$root/pyproject.toml" "$stamp"
cp "$root/pyproject.toml" "$root/.venv/installed-base.toml"
