#!/usr/bin/env bash
# The stages of every recipe. The run.sh of a corpus calls this one with --recipe.
# Each step is printed as it runs. A script of the same name in the recipe's local/ takes its place.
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
  --target NAMES, --label-map TABLE, --audio-dir DIR, --pattern PATTERN, --column 'ROLE=NAME;...',
  --skip-bad, --speaker-norm, --drop-duplicates, --allow-shared-speakers, --allow-pipes,
  --folds corpus, --learning-curve, --embed-audio
                      as in \`emorec evaluate --help\`
  --partial-corpus    accept a corpus whose counts differ from the published ones"
recipe=$root corpus='' experiment=default data='' work='' stage=0 stop_stage=8 nj=0 cmd='' shards=0
target='' label_map='' audio_dir='' pattern='' column='' skip_bad=false folds='' learning_curve=false embed_audio=false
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
recipe=$(cd -- "$recipe" && pwd -P)
# Such as conf/default.toml, data/all, exp/feats/all and exp/default.
paths=$(python "$root/utils/open_work.py" 9 $$ "$work" "$experiment" "$recipe/conf" "$data")
# shellcheck source=utils/warm_python.sh
. "$root/utils/warm_python.sh"
trap 'end_warm_python || true; rm -f -- "$work/exp/.owner"' EXIT  # That file is the lock where there is no flock.
{ read -r conf; read -r data; read -r feats; read -r exp; } <<<"$paths"

jobs=("--nj=$nj" "--cmd=${cmd:-$train_cmd}" "--shards=$shards" "--submit-from=$work")
systems=("--conf=$recipe/conf") reading=() validating=() folding=() reporting=()
! $speaker_norm || systems+=(--speaker-norm)
! $allow_pipes || reading+=(--allow-pipes) validating+=(--allow-pipes)
! $skip_bad || reading+=(--skip-bad)
[ -z "$target" ] || reading+=("--target=$target") validating+=("--target=$target")
[ -z "$label_map" ] || reading+=("--label-map=$label_map")
[ -z "$audio_dir" ] || reading+=("--audio-dir=$audio_dir")
[ -z "$pattern" ] || reading+=("--pattern=$pattern")
IFS=';' read -r -a columns <<<"$column"
reading+=("${columns[@]/#/--column=}")
! $drop_duplicates || validating+=(--drop-duplicates) folding+=(--drop-duplicates)
! $allow_shared_speakers || folding+=(--allow-shared-speakers)
[ -z "$folds" ] || folding+=("--folds=$folds")
! $learning_curve || reporting+=(--learning-curve "${jobs[@]}")
! $embed_audio || reporting+=(--embed-audio)

wanted() { [ "$stage" -le "$1" ] && [ "$1" -le "$stop_stage" ] && echo "== Stage $1: $2"; }
run() {
  local script=$recipe/local/${1##*/} python=python
  [ -f "$script" ] || script=$root/$1 python=warm_python
  printf '%q ' python "$script" "${@:2}" && echo
  "$python" "$script" "${@:2}"
}
retire() { python "$root/utils/retire_results.py" "$exp"; exit 1; }

if [ -z "$corpus" ] && [ "$stage" -le 1 ]; then
  if [ -f "$recipe/local/fetch_corpus.py" ]; then
    corpus=$work/downloads
    if wanted 0 "fetch the corpus"; then run local/fetch_corpus.py "$corpus"; fi
  elif [ -f "$recipe/local/make_demo.py" ]; then
    corpus=$work/downloads/demo/corpus.csv
    if wanted 0 "synthesise the demo corpus"; then run local/make_demo.py "${corpus%/*}"; fi
  else
    fail "this corpus cannot be downloaded. Give its folder with --corpus."
  fi
  [ -e "$corpus" ] || fail "$corpus is missing: run with --stage 0 first, or give --corpus"
fi

if wanted 1 "prepare and validate the data"; then
  run local/prepare_data.py "${reading[@]}" "$corpus" "$work/data" || retire
  run steps/validate_data.py "${jobs[@]}" "${validating[@]}" "$data" "$feats" || retire
fi

if wanted 2 "folds"; then
  # $exp/lists/<fold>/{train,test}, and the same in inner1 to inner3.
  run steps/make_folds.py "${folding[@]}" "$feats" "$exp"
fi

if wanted 3 "features and VAD"; then
  # $feats/<feature set>/feats.scp
  run steps/make_features.py "${jobs[@]}" "${systems[@]}" "$conf" "$exp" "$feats"
fi

if wanted 4 "background models"; then
  # $exp/<system>/<fold>/ubm.h5, grown by splitting, and its statistics for each speaker and class.
  run steps/train_background.py "${jobs[@]}" "${systems[@]}" "$conf" "$feats" "$exp"
fi

if wanted 5 "class models"; then
  # $exp/<system>/<fold>/model.h5, by MAP, eigenchannels, ML, MMI, an SVM or ridge regression.
  run steps/train_models.py "${jobs[@]}" "${systems[@]}" "$conf" "$feats" "$exp"
fi

if wanted 6 "score"; then
  # scores.csv for the test clips, and held_out.csv for the training clips, from the inner folds.
  run steps/score_clips.py "${jobs[@]}" "${systems[@]}" "$conf" "$feats" "$exp"
fi

if wanted 7 "calibrate and fuse"; then
  # calibration.h5, and the systems that take other systems' scores.
  run steps/fuse_scores.py "${jobs[@]}" "${systems[@]}" "$conf" "$feats" "$exp"
fi

if wanted 8 "report"; then
  # $exp/{results.csv,predictions.csv,report.html,final.h5}
  run steps/make_report.py "${reporting[@]}" "${systems[@]}" "$conf" "$feats" "$exp"
  [ "$corpus" != "$work/downloads/demo/corpus.csv" ] ||
    echo "Those figures are for synthetic speech. Try your own clips: $recipe/run.sh --corpus clips.csv --work my_study"
fi
