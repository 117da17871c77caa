"""`emorec predict` with the default model, start-up and reading included."""

import itertools
import sys
from collections.abc import Iterator
from pathlib import Path

import soundfile

import corpora
from harness import COMPARISON, EMOREC, command, compared, least, peer_script, seconds

COLUMNS = COMPARISON


def rows(scratch: Path) -> Iterator[list[str]]:
    model, clips = scratch / "model.h5", corpora.perturbed(corpora.ravdess()[::3], scratch / "wav", 480)
    command(EMOREC, "train", corpora.write_table(scratch / "emodb.csv", corpora.emodb()), "--out", model)
    one = [EMOREC, "predict", model, clips[0][0]]
    ours, theirs = least(
        7, lambda: command(*one).cpu, lambda: command(sys.executable, "-c", "import sklearn.svm").cpu
    )
    yield compared("One clip", ours, "`import sklearn.svm`", theirs)
    first = command(*one, NUMBA_CACHE_DIR=str(scratch / "kernels")).cpu
    yield compared("One clip, first use: all kernels compile", first, "`import sklearn.svm`", theirs)
    runs = [command(EMOREC, "predict", "general", clips[0][0]) for _ in range(4)]  # The first may download.
    job, ours = f"One clip with `general` ({runs[-1].megabytes:.0f} MB at its peak)", min(r.cpu for r in runs)
    yield compared(job, ours, "`import sklearn.svm`", theirs)

    scp = corpora.write_scp(scratch / "wav.scp", clips)
    ours = command(EMOREC, "predict", model, scratch / "wav").cpu
    theirs = command(sys.executable, peer_script("extract"), "ComParE_2016", 16000, scp).cpu
    yield compared("480 clips of RAVDESS", ours, "openSMILE ComParE, features alone", theirs)

    with soundfile.SoundFile(scratch / "long.wav", "w", 16000, 1) as recording:
        for file, _, _ in itertools.cycle(clips):
            recording.write(corpora.read_mono(file)[0])
            if recording.frames >= 3 * 3600 * 16000:
                break
    usage = command(EMOREC, "predict", model, scratch / "long.wav")
    yield [f"A three-hour recording ({usage.megabytes:.0f} MB at its peak)", seconds(usage.cpu), "", "", ""]
