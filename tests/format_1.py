"""Makes the format 1 models of fixtures/format_1/ and their answers, all from synthetic speech.

Only the first release can do that. With its checkout (de230fc) in OLD, run
`PYTHONPATH=OLD/src:OLD/tests python -P tests/format_1.py`. It makes only what is missing.
The fixtures stand for users' files, so never remake them to let a test pass.
"""

import contextlib
import dataclasses
import json
import tempfile
from pathlib import Path

import numpy as np
import scipy.signal
import soundfile

import emorec
from emorec.features import encoder, functionals
from emorec.features.base import Speech
from emorec.features.front_end import prepare
from emorec.io import hdf5
from recipes import make_rows, write_table

FOLDER = Path(__file__).resolve().parent / "fixtures" / "format_1"
MODELS = {name: FOLDER / f"{name}.h5" for name in ("default", "svm", "narrow", "encoder")}
MODELS["every"] = FOLDER.parent / "model_v1.h5"  # Every model type and feature set, and VTLN.
WITHOUT_ROUNDING = FOLDER / "answers_without_rounding.npz"
ENCODER = "./tiny_encoder"


def write_encoder():
    """A random Whisper of two blocks. RandomState's numbers are the same in every NumPy."""
    from safetensors.numpy import save_file

    width, bands = 16, 80
    block = {f"self_attn.{part}_proj": (width, width) for part in ("q", "k", "v", "out")}
    block |= {"fc1": (width, width), "fc2": (width, width)}
    block |= {"self_attn_layer_norm": (width,), "final_layer_norm": (width,)}
    modules = {"conv1": (width, bands, 3), "conv2": (width, width, 3)}
    modules |= {f"layers.{index}.{name}": shape for index in range(2) for name, shape in block.items()}
    shapes = {f"{name}.weight": shape for name, shape in modules.items()}
    shapes |= {f"{name}.bias": shape[:1] for name, shape in modules.items() if "k_proj" not in name}
    shapes["embed_positions.weight"] = (1500, width)
    config = {"model_type": "whisper", "d_model": width, "encoder_ffn_dim": width, "encoder_layers": 2}
    config |= {"encoder_attention_heads": 2, "num_mel_bins": bands, "max_source_positions": 1500}
    rng, folder = np.random.RandomState(0), Path(ENCODER)
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(config))
    weights = {f"encoder.{k}": rng.uniform(-0.4, 0.4, shape).astype("f4") for k, shape in shapes.items()}
    save_file(weights, folder / "model.safetensors")


def probes():
    """Clips of new voices as the old front end left them, so that a test can go around the present one."""
    samples, _ = soundfile.read(FOLDER / "probes.flac", dtype="float32")
    return np.split(samples, np.load(FOLDER / "answers.npz")["ends"][:-1])


def inner_answers(model, clips):
    """Each system's (clips, classes) log posteriors, without the front end."""
    rate = model.band.rate if hasattr(model, "band") else model.sample_rate
    features = [model.extract(Speech(scipy.signal.resample_poly(x, rate, 16000), rate)) for x in clips]
    return {system.name: np.log(model.posteriors(features, system.name)) for system in model.systems}


def outer_answers(recognizer, clips):
    """What `predict` gives, as (clips, classes), alone and then normalised by speaker if the model can."""
    rows = [recognizer.predict(clip, 16000)[0] for clip in clips]
    rows += recognizer.predict_speaker(clips, 16000) if recognizer.model.final_speaker_norm else []
    return np.array([list(row.probabilities.values()) for row in rows])


def _without_path(system):
    features = [
        dataclasses.replace(f, model=ENCODER) if f.name == "encoder" else f for f in system.inputs.features
    ]
    return dataclasses.replace(system, inputs=dataclasses.replace(system.inputs, features=tuple(features)))


def _make(work):
    from emorec.io.demo import STYLES, synthesise_clip

    encoder._has_bfloat16 = lambda device: False
    write_encoder()
    (work / "encoder.conf").write_text(f"--type=encoder\n--model={ENCODER}\n")
    wide, narrow = (
        write_table(work / f"{rate}.csv", make_rows(work / str(rate), speakers=6, rate=rate))
        for rate in (16000, 8000)
    )
    for name, table, options in (
        ("default", wide, {"speaker_norm": True}),
        ("svm", wide, {"experiment": "svm", "speaker_norm": True}),
        ("narrow", narrow, {}),
        ("encoder", wide, {"experiment": "neural", "conf": work}),
    ):
        model = emorec.train(table, nj=1, **options).model
        hdf5.save(MODELS[name], dataclasses.replace(model, systems=tuple(map(_without_path, model.systems))))

    # No model knows `happy`, so those clips fall between the classes.
    styles = [*STYLES, "happy"]
    clips = [prepare(synthesise_clip(20 + n, styles[n % 5], seconds=1), 16000).samples for n in range(20)]
    soundfile.write(FOLDER / "probes.flac", np.concatenate(clips), 16000)
    answers = {"ends": np.cumsum([len(clip) for clip in clips])}
    np.savez(FOLDER / "answers.npz", **answers)
    for name, path in MODELS.items():
        recognizer = emorec.load(path)
        answers[name] = outer_answers(recognizer, probes())
        answers |= {f"{name}.{k}": v for k, v in inner_answers(recognizer.model, probes()).items()}
    np.savez(FOLDER / "answers.npz", **answers)


def _answer_without_rounding():
    """The first release left rounding in means that are 0, and counted crossings of that."""
    released = functionals.functionals

    def without_rounding(contours):
        summary = released(contours)
        balanced = np.abs(contours.sum(axis=0, dtype=float)) <= 1e-6 * np.abs(contours).sum(axis=0)
        crossings = np.diff(contours[:, balanced] > 0, axis=0).sum(axis=0)
        summary[balanced, functionals.NAMES.index("mean")] = 0
        summary[balanced, functionals.NAMES.index("zcr")] = crossings / len(contours)
        return summary

    functionals.functionals = without_rounding
    answers = {kind: inner_answers(emorec.load(MODELS[kind]).model, probes()) for kind in ("svm", "every")}
    np.savez(WITHOUT_ROUNDING, **{f"{kind}.{k}": v for kind in answers for k, v in answers[kind].items()})


if __name__ == "__main__":
    assert hdf5.FORMAT_VERSION == 1
    FOLDER.mkdir(exist_ok=True)
    if not (FOLDER / "answers.npz").exists():
        with tempfile.TemporaryDirectory() as temporary, contextlib.chdir(temporary):
            _make(Path(temporary))
    if not WITHOUT_ROUNDING.exists():
        _answer_without_rounding()
