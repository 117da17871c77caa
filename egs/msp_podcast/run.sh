#!/usr/bin/env bash
# MSP-Podcast, on its official splits. local/ prepares the data; the stages are shared.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
exec "$here/../../run.sh" --recipe "$here" "$@"
