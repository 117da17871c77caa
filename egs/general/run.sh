#!/usr/bin/env bash
# Rebuilds the ready model: run.sh CORPORA WORK [options of the top run.sh]
# CORPORA is a folder that holds emodb/ and cremad/. The model is WORK/general.h5.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../.." && pwd)
[ $# -ge 2 ] || { echo "usage: $0 CORPORA WORK [options of run.sh]" >&2; exit 2; }
corpora=$1 work=$2
shift 2

"$root/run.sh" --recipe "$here" --corpus "$corpora" --work "$work" --experiment general "$@"

# shellcheck source=path.sh
. "$root/path.sh"
# The model must refuse every clip of both corpora, and not only those that it was trained on.
python "$root/steps/validate_data.py" "$work/data/whole" "$work/exp/feats/whole"
python "$here/local/finish_model.py" "$work/exp/general/final.h5" "$work/exp/feats/whole" "$work/general.h5"
