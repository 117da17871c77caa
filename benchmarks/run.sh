#!/usr/bin/env bash
# Installs the peers, then times emorec beside them: benchmarks/run.sh [--write] [SUITE...]
# Needs micromamba (for Kaldi and the peers), and EMOREC_CORPORA: a folder that holds emodb/ and ravdess/.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
export EMOREC_PEERS=${EMOREC_PEERS:-${XDG_CACHE_HOME:-$HOME/.cache}/emorec-peers}

bash "$root/utils/install.sh" dev,neural
# shellcheck source=path.sh
. "$root/path.sh"

# The peers' requirements clash with each other's and with ours, so each has its own environment.
# Their Python is older than ours: bob needs NumPy 1.
environment() {
  local folder=$EMOREC_PEERS/$1
  shift
  [ -f "$folder/ready" ] && return
  micromamba create --yes --quiet --prefix "$folder" --channel conda-forge python=3.11 pip
  "$folder/bin/pip" install --quiet "$@"
  touch "$folder/ready"
}
environment bob bob.learn.em 'scikit-learn<1.6' 'setuptools<81'
environment nkululeko nkululeko torch==2.13.0 # Pinned, since its import is part of the peer's time.
pip install --quiet opensmile
EMOREC_KALDI_BIN=${EMOREC_KALDI_BIN:-$(bash "$root/.ci/install_kaldi.sh" "$EMOREC_PEERS/kaldi")}

export EMOREC_KALDI_BIN EMOREC_INSTALLED=true OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1
exec python "$root/benchmarks/main.py" "$@"
