import csv

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from emorec.features.front_end import prepare
from emorec.features.mfcc import Mfcc
from emorec.io.audio.demo import STYLES, synthesise_clip, synthesise_demo


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_rerun_completes_the_corpus_and_touches_nothing_finished(tmp_path):
    table = synthesise_demo(tmp_path, speakers=2, clips_per_class=1)
    whole = contents(tmp_path)
    lost, *kept = sorted(tmp_path.rglob("*.wav"))
    times = [path.stat().st_mtime_ns for path in [table, *kept]]
    lost.unlink()
    synthesise_demo(tmp_path, speakers=2, clips_per_class=1)
    assert contents(tmp_path) == whole
    assert [path.stat().st_mtime_ns for path in [table, *kept]] == times


def test_an_interrupted_run_leaves_no_table_and_no_half_clip(tmp_path, monkeypatch):
    def interrupted(stream, *args, **kwargs):
        stream.write(b"RIFF")
        raise KeyboardInterrupt

    monkeypatch.setattr(soundfile, "write", interrupted)
    with pytest.raises(KeyboardInterrupt):
        synthesise_demo(tmp_path)
    assert contents(tmp_path) == {}


@given(
    voice=st.integers(0, 50),
    style=st.sampled_from(list(STYLES)),
    take=st.integers(0, 50),
    seconds=st.sampled_from([None, 0.5, 3.0]),
    rate=st.sampled_from([8000, 16000, 48000]),
)
def test_every_clip_is_speech_to_the_front_end(voice, style, take, seconds, rate):
    samples = synthesise_clip(voice, style, take, seconds, rate)
    assert samples.dtype == np.float32 and np.abs(samples).max() < 1
    assert len(samples) == seconds * rate if seconds else rate <= len(samples) <= 2 * rate
    assert len(prepare(samples, rate).samples) > 0.5 * 16000 * len(samples) / rate


@pytest.mark.full
def test_the_styles_can_be_learnt_but_overlap(tmp_path):
    from sklearn.model_selection import LeaveOneGroupOut, cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    rows = list(csv.DictReader(synthesise_demo(tmp_path).read_text().splitlines()))
    features = Mfcc(deltas=1, norm_means=False)
    clips = [features.extract(prepare(*soundfile.read(tmp_path / row["file"]))) for row in rows]
    accuracies = cross_val_score(
        make_pipeline(StandardScaler(), SVC(kernel="linear", C=0.05)),
        [np.r_[frames.mean(axis=0), frames.std(axis=0)] for frames in clips],
        [row["emotion"] for row in rows],
        groups=[row["speaker"] for row in rows],
        cv=LeaveOneGroupOut(),
    )
    assert len(rows) == 144
    assert 0.55 < accuracies.mean() < 0.95
