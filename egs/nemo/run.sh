#!/usr/bin/env bash
# nEMO, leaving one speaker out. local/ prepares the data; the stages are shared.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
exec "$here/../../run.sh" --recipe "$here" "$@"
