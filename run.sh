#!/usr/bin/env bash
# The stages of every recipe. The run.sh of a corpus calls this one with --recipe.
set -euo pipefail
root=$(cd "$(dirname "$0")" && pwd)

# shellcheck disable=SC2034  # parse_options.sh prints it.
help_message="Usage: run.sh [options]

  --corpus CORPUS     the recipe's corpus; in the top recipe, a table, a folder per class or a Kaldi
                      data directory (default: a download, or the synthetic demo)
  --experiment NAME   default, neural, svm, or another file in conf/
  --data NAME         a data directory under data/, if not the experiment's own
  --work DIR          where data/ and exp/ go (default: the recipe's folder)
  --stage N, --stop-stage N
                      0 fetch, 1 prepare and validate, 2 folds, 3 features, 4 background models,
                      5 class models, 6 score, 7 calibrate and fuse, 8 report
  --nj N              parallel jobs (default: one per core, up to 8)
  --cmd RUNNER        how to run them (default: see cmd.sh)
  --shards N          run each EM pass as N jobs (default: only for large corpora)
  --speaker-norm, --drop-duplicates, --allow-shared-speakers, --allow-pipes
                      as in \`emorec evaluate --help\`
  --partial-corpus    accept a corpus whose counts differ from the published ones"
recipe=$root corpus='' experiment=default data='' work='' stage=0 stop_stage=8 nj=0 cmd='' shards=0
# shellcheck disable=SC2034  # Read by name, below.
speaker_norm=false drop_duplicates=false allow_shared_speakers=false allow_pipes=false partial_corpus=false
# shellcheck source=utils/parse_options.sh
. "$root/utils/parse_options.sh"

fail() { echo "error: $1" >&2; exit 1; }
[ $# -eq 0 ] || fail "unexpected argument '$1'. A corpus goes after --corpus; see --help."
[[ $stage$stop_stage$nj$shards =~ ^[0-9]+$ ]] || fail "--stage, --stop-stage, --nj and --shards take whole numbers"
if [ "$stage" -gt "$stop_stage" ] || [ "$stage" -gt 8 ]; then fail "no stage lies from $stage to $stop_stage"; fi

if [ "${EMOREC_INSTALLED:-false}" = false ]; then
  bash "$root/utils/install.sh"
  # shellcheck source=path.sh
  . "$root/path.sh"
fi
# shellcheck source=cmd.sh
if [ -f "$recipe/cmd.sh" ]; then . "$recipe/cmd.sh"; else . "$root/cmd.sh"; fi
export EMOREC_PARTIAL_CORPUS=$partial_corpus OMP_NUM_THREADS=1

mkdir -p -- "${work:=$recipe}/exp"
work=$(cd -- "$work" && pwd -P)
exec 9>>"$work/exp/.lock"
python "$root/utils/lock_work.py" 9 "$work"
export EMOREC_LOCKED_WORK=$work

options=("--experiment=$experiment" "--conf=$recipe/conf" "--nj=$nj" "--cmd=${cmd:-$train_cmd}" "--shards=$shards")
[ -z "$data" ] || options+=("--data=$data")
for flag in speaker_norm drop_duplicates allow_shared_speakers allow_pipes; do
  [ "${!flag}" = false ] || options+=("--${flag//_/-}")
done
wanted() { [ "$stage" -le "$1" ] && [ "$1" -le "$stop_stage" ] && echo "== Stage $1: $2"; }
step() { python "$root/steps/$1.py" "${options[@]}" "$work"; }

if [ -z "$corpus" ] && [ "$stage" -le 1 ]; then
  if [ -f "$recipe/local/fetch_corpus.py" ]; then
    corpus=$work/downloads
    if wanted 0 "fetch the corpus"; then python "$recipe/local/fetch_corpus.py" "$corpus"; fi
  elif [ -f "$recipe/local/make_demo.py" ]; then
    corpus=$work/downloads/demo/corpus.csv
    if wanted 0 "synthesise the demo corpus"; then python "$recipe/local/make_demo.py" "${corpus%/*}"; fi
  else
    fail "this corpus cannot be downloaded. Give its folder with --corpus."
  fi
  [ -e "$corpus" ] || fail "$corpus is missing: run with --stage 0 first, or give --corpus"
fi

if wanted 1 "prepare and validate the data"; then
  prepare=(python "$recipe/local/prepare_data.py")
  [ "$allow_pipes" = false ] || prepare+=(--allow-pipes)
  "${prepare[@]}" "$corpus" "$work/data" || { step retire_results; exit 1; }
  step validate_data
fi
if wanted 2 "folds"; then step make_folds; fi
if wanted 3 "features and VAD"; then step make_features; fi
if wanted 4 "background models"; then step train_background; fi
if wanted 5 "class models"; then step train_models; fi
if wanted 6 "score"; then step score_clips; fi
if wanted 7 "calibrate and fuse"; then step fuse_scores; fi
if wanted 8 "report"; then
  step make_report
  [ "$corpus" != "$work/downloads/demo/corpus.csv" ] ||
    echo "Those figures are for synthetic speech. Try your own clips: $recipe/run.sh --corpus clips.csv --work my_study"
fi
