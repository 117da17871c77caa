"""The pretrained encoder, with the smallest published models of each kind. These tests download them."""

import platform
import shutil
import subprocess
import sys

import numpy as np
import pytest

import emorec
from emorec.features.base import Speech
from emorec.features.encoder import WAV2VEC_TYPES, Encoder
from emorec.features.front_end import prepare
from emorec.features.onnx_encoders import OnnxEncoder
from emorec.features.pretrained import locate
from emorec.io.audio.demo import synthesise_clip

pytestmark = pytest.mark.full
TINY, COMMIT = "openai/whisper-tiny", "169d4a4341b33bc18d8881c4b69c2e104e1cc0af"
SPEECH = prepare(synthesise_clip(0, "angry", seconds=1.2), 16000)


def distance(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def test_our_whisper_gives_the_layers_of_the_stock_model():
    transformers = pytest.importorskip("transformers", reason="needs the neural extra")
    samples = np.resize(SPEECH.samples, 30 * 16000)  # The one length that the stock model takes.
    folder = locate(TINY, COMMIT).whole()
    stock = transformers.WhisperModel.from_pretrained(folder).float().encoder.requires_grad_(False)
    mel = transformers.WhisperFeatureExtractor()(samples, sampling_rate=16000, return_tensors="pt")
    theirs = stock(mel.input_features, output_hidden_states=True).hidden_states
    layers = OnnxEncoder(locate(TINY, COMMIT), 3, quantised=False).layers(samples)
    assert len(layers) == 4
    for layer, expected in zip(layers, theirs):
        assert distance(layer, expected[0].numpy()) < 1e-3


def test_eight_bits_agree_with_float32():
    exact = Encoder(TINY, COMMIT).extract(SPEECH)
    assert 0 < distance(Encoder(TINY, COMMIT, quantised=True).extract(SPEECH), exact) < 0.02


def test_a_device_of_torchs_gives_the_same_features(monkeypatch):
    pytest.importorskip("transformers", reason="needs the neural extra")
    exact = Encoder(TINY, COMMIT).extract(SPEECH)
    monkeypatch.setenv("EMOREC_DEVICE", "cpu")
    assert 0 < distance(Encoder(TINY, "main").extract(SPEECH), exact) < 1e-4


def test_a_processor_without_vnni_gives_the_same_features(tmp_path):
    if not shutil.which("qemu-x86_64") or platform.machine() != "x86_64":
        pytest.skip("needs qemu-user on x86-64")
    features, speech = (
        Encoder(TINY, COMMIT, to_depth=0.25, quantised=True),
        Speech(SPEECH.samples[4000:8000], 16000),
    )
    native = features.extract(speech)
    np.save(tmp_path / "x.npy", speech.samples)
    program = f"""
import numpy
from emorec.features.base import Speech
from emorec.features.encoder import WAV2VEC_TYPES, Encoder
numpy.save("y.npy", {features!r}.extract(Speech(numpy.load("x.npy"), 16000)))
"""
    subprocess.run(
        ["qemu-x86_64", "-cpu", "Haswell", sys.executable, "-c", program], cwd=tmp_path, check=True
    )
    assert distance(np.load(tmp_path / "y.npy"), native) < 0.005


@pytest.mark.parametrize(("model", "width"), [(TINY, 384), ("facebook/wav2vec2-base-960h", 768)])
def test_any_clip_gives_a_finite_vector(model, width):
    if model != TINY:
        pytest.importorskip("transformers", reason="needs the neural extra")
    for seconds, rate in [(0.08, 16000), (1, 8000), (31 if model == TINY else 2, 16000)]:
        vector = Encoder(model).extract(Speech(np.resize(SPEECH.samples, round(seconds * rate)), rate))
        assert vector.shape == (3 * 2 * width,)
        assert np.isfinite(vector).all()


def test_a_model_file_records_the_encoder_and_its_revision(rows, table, tmp_path):
    (tmp_path / "encoder.conf").write_text(f"--type=encoder\n--model={TINY}\n")
    (tmp_path / "conformer.conf").write_text(f"--type=encoder\n--model={TINY}\n--groups=1\n")
    emorec.train(table, experiment="neural", conf=tmp_path, nj=1).save(tmp_path / "model.h5")
    model = emorec.load(tmp_path / "model.h5")
    features, _ = [features for features in model.model.feature_sets if isinstance(features, Encoder)]
    assert features.revision == COMMIT
    assert features.checksum.startswith("sha256:")
    assert [model.predict(row["file"])[0].emotion for row in rows[:9]] == [row["emotion"] for row in rows[:9]]


@pytest.mark.parametrize("kind", WAV2VEC_TYPES)
def test_a_sharded_checkpoint_of_the_wav2vec_family_gives_the_same_features(kind, tmp_path):
    transformers = pytest.importorskip("transformers", reason="needs the neural extra")
    sizes = {"hidden_size": 48, "num_hidden_layers": 2, "intermediate_size": 8, "conv_dim": [8] * 7}
    network = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **sizes))
    network.save_pretrained(tmp_path / "whole")
    network.save_pretrained(tmp_path / "sharded", max_shard_size="20KB")
    assert len(list(tmp_path.glob("sharded/*.safetensors"))) > 1
    whole, sharded = (Encoder(str(tmp_path / name)).extract(SPEECH) for name in ("whole", "sharded"))
    np.testing.assert_allclose(sharded, whole, atol=1e-6)


def test_our_conformer_gives_the_layers_of_the_stock_model(tmp_path, monkeypatch):
    """With random weights, since the published ones are 2.3 GB."""
    transformers = pytest.importorskip("transformers", reason="needs the neural extra")
    transformers.set_seed(0)
    sizes = {"hidden_size": 64, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 128}
    stock = (
        transformers.Wav2Vec2BertModel(transformers.Wav2Vec2BertConfig(**sizes)).eval().requires_grad_(False)
    )
    for weights in stock.parameters():  # Biases start at 0, which would hide their loss.
        weights += 0.1 * weights.clone().normal_()
    stock.save_pretrained(tmp_path / "model")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    samples = np.resize(SPEECH.samples, 240 + 160 * 200)  # Past the farthest distance that it tells apart.
    heard = transformers.SeamlessM4TFeatureExtractor()(samples, sampling_rate=16000, return_tensors="pt")
    theirs = stock(heard.input_features, output_hidden_states=True).hidden_states
    for quantised, tolerance in ((False, 1e-3), (True, 0.05)):
        layers = OnnxEncoder(locate(str(tmp_path / "model"), ""), 2, quantised).layers(samples)
        assert len(layers) == 3
        assert max(distance(ours, x[0].numpy()) for ours, x in zip(layers, theirs)) < tolerance
    shortest = Speech(SPEECH.samples[:1280], 16000)
    exact = Encoder(str(tmp_path / "model")).extract(shortest)
    monkeypatch.setenv("EMOREC_DEVICE", "cpu")
    assert 0 < distance(Encoder(str(tmp_path / "model"), piece_seconds=20).extract(shortest), exact) < 1e-3
