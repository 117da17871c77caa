"""Every feature set through every interface: one clip, a corpus and ten times that, at 8 and 48 kHz."""

import functools
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import corpora
import emorec
from emorec.config.options import read_feature_set
from harness import EMOREC, ROOT, call, command, kaldi, least, peer_script, seconds
from peers.extract import extractor

COLUMNS = ["set", "kHz", "clips", "Python", "step", "command", "recipe", "fastest peer", "its time"]
CORPUS_CLIPS = 60
NOT_TIMED_HERE = ("slurm", "encoder", "general", "mfcc_kaldi")


def rows(scratch: Path) -> Iterator[list[str]]:
    names = sorted(path.stem for path in ROOT.glob("conf/*.conf") if not path.stem.startswith(NOT_TIMED_HERE))
    for rate in (8000, 48000):
        clips = corpora.perturbed(
            corpora.ravdess()[::23][:CORPUS_CLIPS], scratch / str(rate), 10 * CORPUS_CLIPS, rate
        )
        peer_times = functools.cache(functools.partial(_peer_times, scratch, clips, min(rate, 16000)))
        for name in names:
            yield from _feature_set(name, clips, rate, peer_times, scratch / f"{name}-{rate}")


def _feature_set(name, clips, rate, peer_times, folder: Path) -> Iterator[list[str]]:
    folder.mkdir()
    feature_set, working_rate = read_feature_set(name), min(rate, 16000)
    model = 'model = "ridge"' if feature_set.yields == "vector" else 'model = "ml", components = 1'
    experiment = corpora.write_experiment(folder / "one.toml", f'features = "{name}", {model}')
    table = corpora.write_table(folder / "train.csv", clips[:CORPUS_CLIPS])
    emorec.train(table, experiment=str(experiment), nj=1).save(folder / "model.h5")
    peers = {"mfcc": ("Kaldi", "librosa"), "prosody": ("Praat",)}.get(feature_set.name, ("emobase",))
    for count in (1, CORPUS_CLIPS, 10 * CORPUS_CLIPS):
        files, table = (
            [clip[0] for clip in clips[:count]],
            corpora.write_table(folder / "t.csv", clips[:count]),
        )
        warm, whole = (min(times) for times in zip(*(peer_times(peer, count) for peer in peers)))
        fastest = min(peers, key=lambda peer, count=count: peer_times(peer, count)[1])

        def extract(files=files) -> None:
            for file in files:
                emorec.extract(file, features=name, working_rate=working_rate)

        (python,) = least(3 if count == 1 else 1, lambda: call(extract))
        step = [ROOT / "steps/export_features.py", "--sample-rate", working_rate, name, table, folder / "out"]
        recipe = [
            ROOT / "run.sh",
            "--corpus",
            table,
            "--work",
            folder / str(count),
            "--experiment",
            experiment,
        ]
        yield [
            name,
            str(rate // 1000),
            str(count),
            _cell(python, warm),
            _cell(command(*step).cpu, whole),
            _cell(command(EMOREC, "predict", folder / "model.h5", *files).cpu, whole),
            _cell(command(*recipe, "--stop-stage", 3, "--nj", 1).cpu, whole) if count > CORPUS_CLIPS else "",
            fastest,
            seconds(whole),
        ]


def _cell(ours: float, theirs: float) -> str:
    return f"{seconds(ours)} ({theirs / ours:.2g}×)"


def _peer_times(scratch: Path, clips, rate: int, peer: str, count: int) -> tuple[float, float]:
    """CPU seconds in a warm process, and as a whole command."""
    scp = corpora.write_scp(scratch / "wav.scp", clips[:count])
    if peer == "Kaldi":
        options = ["--dither=0", "--allow-downsample", f"--sample-frequency={rate}"]
        whole = command(kaldi("compute-mfcc-feats"), *options, f"scp:{scp}", f"ark:{os.devnull}").cpu
        return whole, whole
    extract = extractor(peer, rate)
    extract(str(clips[0][0]))
    warm = call(lambda: [extract(str(clip[0])) for clip in clips[:count]])
    return warm, command(sys.executable, peer_script("extract"), peer, rate, scp).cpu
