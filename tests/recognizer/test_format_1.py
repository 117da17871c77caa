"""Models of the first release still give its answers. tests/format_1.py made both."""

import h5py
import numpy as np
import pytest

import emorec
import format_1

ANSWERS = dict(np.load(format_1.FOLDER / "answers.npz"))
# The first release's own answers moved by up to 0.2 between processors, unless that rounding is taken out.
STEADY = ANSWERS | dict(np.load(format_1.WITHOUT_ROUNDING))
CLIPS = format_1.probes()
# Formants in a nearly empty band magnify rounding, which moves a clip or two by up to 0.04.
WITH_FORMANTS = {"tl", "tl_speaker_norm", "ridge", "svm", "tuned", "stacked", "fusion"}
KINDS = [pytest.param(name, marks=[pytest.mark.full] * (name == "encoder")) for name in format_1.MODELS]


@pytest.fixture(params=KINDS)
def kind(request, tmp_path, monkeypatch):
    if request.param == "encoder":
        monkeypatch.chdir(tmp_path)
        format_1.write_encoder()
    return request.param


def test_behind_the_front_end_every_system_gives_its_old_answers(kind):
    ours = format_1.inner_answers(emorec.load(format_1.MODELS[kind]).model, CLIPS)
    assert {f"{kind}.{name}" for name in ours} == {key for key in ANSWERS if key.startswith(f"{kind}.")}
    for name, logs in ours.items():
        errors = np.abs(logs - STEADY[f"{kind}.{name}"]).max(axis=1)
        # Another processor's rounding may tip one voicing decision.
        assert np.sort(errors)[-2] < (0.05 if name in WITH_FORMANTS else 0.005), name
        assert np.median(errors) < 0.005, name
        assert np.abs(logs - ANSWERS[f"{kind}.{name}"]).max() < 0.2, name


def test_through_the_front_end_the_labels_stay(kind):
    ours, theirs = format_1.outer_answers(emorec.load(format_1.MODELS[kind]), CLIPS), ANSWERS[kind]
    assert np.mean(ours.argmax(axis=1) == theirs.argmax(axis=1)) >= 0.95
    assert np.abs(ours - theirs).mean() < 0.005


def test_it_tells_unfamiliar_audio_and_is_saved_whole_as_format_2(kind, tmp_path):
    old = emorec.load(format_1.MODELS[kind])
    old.save(tmp_path / "new.h5")
    with h5py.File(format_1.MODELS[kind]) as first, h5py.File(tmp_path / "new.h5") as second:
        assert (first.attrs["emorec_format"], second.attrs["emorec_format"]) == (1, 2)
        assert np.array_equal(first["arrays/audio_digests"], old.model.heard.digests)
    new, thin = emorec.load(tmp_path / "new.h5"), np.diff(CLIPS[0], 2)
    assert [new.predict(x, 16000) for x in (CLIPS[0], thin)] == [
        old.predict(x, 16000) for x in (CLIPS[0], thin)
    ]
    assert new.predict(CLIPS[0], 16000)[0].unfamiliar < 0.5 < new.predict(thin, 16000)[0].unfamiliar <= 1
