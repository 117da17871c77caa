"""A pretrained speech encoder as a feature set. It needs the `neural` extra, imported on first use."""

import dataclasses
import functools
import hashlib
import importlib.util
import itertools
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import soxr

from emorec.errors import EmorecError
from emorec.features.base import FeatureSet, Speech
from emorec.features.checkpoint import require_weights
from emorec.features.whisper import Whisper
from emorec.stored import stored

RATE = 16000
MAX_PIECE_SECONDS = 30  # All that Whisper has positions for.
LAYER_GROUPS = 3
CONFIG, WEIGHTS = "config.json", "model.safetensors"
WAV2VEC_TYPES = ("wav2vec2", "hubert", "wavlm")
DIGEST_PREFIX = "sha256:"

Layers = Callable[[Any], Iterable[Any]]  # From a tensor of samples to (frames, width) for each layer.


@stored
class Encoder(FeatureSet):
    """The mean and deviation over time of each layer's output, averaged over neighbouring layers."""

    name = "encoder"
    yields = "vector"

    model: str = "openai/whisper-medium"  # A Hugging Face name, or a folder.
    revision: str = ""  # A branch, tag or commit; for a folder, the digest that `pinned` gives.
    # The stretch of the network's depth that is pooled, from 0 at its input to 1 at its output.
    from_depth: float = 0.0
    to_depth: float = 1.0

    def __post_init__(self) -> None:
        if not 0 <= self.from_depth <= self.to_depth <= 1:
            raise EmorecError("from-depth and to-depth must lie between 0 and 1, in that order")

    def pinned(self) -> "Encoder":
        folder = _checked_folder(self.model, self.revision)
        if _is_folder(self.model, self.revision):
            return dataclasses.replace(self, model=str(folder), revision=_digest(folder))
        return dataclasses.replace(self, revision=folder.name)

    def extract(self, speech: Speech) -> np.ndarray:
        layers, device, _, _ = _load(self)
        import torch

        samples = speech.samples if speech.rate == RATE else soxr.resample(speech.samples, speech.rate, RATE)
        pieces = np.array_split(samples, -(-len(samples) // (MAX_PIECE_SECONDS * RATE)))
        with torch.inference_mode():
            moments = [
                torch.stack([_moments(x) for x in layers(torch.tensor(piece, device=device))]).cpu().numpy()
                for piece in pieces
            ]
        mean, square = np.mean(moments, axis=0).transpose(1, 0, 2)
        pooled = np.hstack([mean, np.sqrt(np.maximum(square - mean**2, 0))])
        groups = np.array_split(pooled, min(LAYER_GROUPS, len(pooled)))
        return np.concatenate([group.mean(axis=0) for group in groups])

    def column_names(self) -> list[str]:
        _, _, numbers, width = _load(self)
        return [
            f"layers{group[0]}to{group[-1]}_{statistic}_{unit + 1}"
            for group in np.array_split(numbers, min(LAYER_GROUPS, len(numbers)))
            for statistic in ("mean", "std")
            for unit in range(width)
        ]


def _moments(frames: Any) -> Any:
    """(2, width): the mean and mean square. Frames are scaled to one length, so every layer counts alike."""
    import torch

    frames = frames.float()
    squares = frames * frames
    gains = (squares.mean(dim=1) + 1e-12).rsqrt()
    return torch.stack([gains @ frames, gains**2 @ squares]) / len(frames)


@functools.cache
def _load(encoder: Encoder) -> tuple[Layers, str, range, int]:
    """The pooled layers, their device, their numbers and their width."""
    model = encoder.model
    folder = _checked_folder(model, encoder.revision)
    import torch
    from safetensors import SafetensorError

    device = "cuda" if torch.cuda.is_available() else "cpu"
    dtype = torch.bfloat16 if _has_bfloat16(device) else torch.float32
    try:
        config = json.loads((folder / CONFIG).read_bytes())
        kind = config["model_type"]
        if kind not in ("whisper", *WAV2VEC_TYPES):
            raise EmorecError(f"{model}: its type is {kind}, not whisper or {' or '.join(WAV2VEC_TYPES)}")
        blocks = config["encoder_layers" if kind == "whisper" else "num_hidden_layers"]
        width = config["d_model" if kind == "whisper" else "hidden_size"]
        first, last = round(encoder.from_depth * blocks), round(encoder.to_depth * blocks)
        if kind == "whisper":
            layers: Layers = Whisper(config, folder / WEIGHTS, last, device, dtype).layers
        else:
            layers = _wav2vec(folder, device, dtype)
    except (OSError, ValueError, KeyError, SafetensorError) as error:
        raise EmorecError(f"{model}: cannot load the encoder: {error!r}") from error
    return (
        lambda samples: itertools.islice(layers(samples), first, last + 1),
        device,
        range(first, last + 1),
        width,
    )


def _has_bfloat16(device: str) -> bool:
    """Emulated bfloat16 is slower than float32."""
    import torch

    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()


def _wav2vec(folder: Path, device: str, dtype: Any) -> Layers:
    from transformers import AutoModel

    network, report = AutoModel.from_pretrained(
        folder,
        use_safetensors=True,
        trust_remote_code=False,
        ignore_mismatched_sizes=True,  # So that the report names them.
        output_loading_info=True,
    )
    missing = set(report["missing_keys"]) - {"masked_spec_embed"}  # Only training uses that one.
    misshapen = [key if isinstance(key, str) else key[0] for key in report["mismatched_keys"]]
    require_weights(folder / WEIGHTS, missing, misshapen)
    network.to(device, dtype).eval()

    def layers(samples: Any) -> Iterable[Any]:
        standard = (samples - samples.mean()) / (samples.std() + 1e-7)
        return (x[0] for x in network(standard[None].to(dtype), output_hidden_states=True).hidden_states)

    return layers


def _is_folder(model: str, revision: str) -> bool:
    return revision.startswith(DIGEST_PREFIX) or model.startswith(("/", ".", "~")) or Path(model).is_dir()


def _checked_folder(model: str, revision: str) -> Path:
    """Where the model's files are. A download lies in a folder that is named after its commit."""
    if not all(map(importlib.util.find_spec, ("torch", "transformers"))):
        raise EmorecError(
            f'the encoder {model} needs the neural extra: run pip install ".[neural]" in a clone of emorec'
        )
    if not _is_folder(model, revision):
        return _download(model, revision)
    folder = Path(model).expanduser().resolve()
    for name in (CONFIG, WEIGHTS):
        if not (folder / name).is_file():
            raise EmorecError(f"{folder}: the encoder's folder has no {name}")
    if revision and revision != _digest(folder):
        raise EmorecError(f"{folder}: the encoder is {_digest(folder)}, but {revision} was asked for")
    return folder


def _download(model: str, revision: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        folder = Path(hf_hub_download(model, CONFIG, revision=revision or None)).parent
        hf_hub_download(model, WEIGHTS, revision=folder.name)
    except (OSError, ValueError) as error:
        raise EmorecError(f"{model}: no such folder, and Hugging Face does not give it: {error}") from error
    return folder


@functools.cache
def _digest(folder: Path) -> str:
    digest = hashlib.sha256((folder / CONFIG).read_bytes())
    with (folder / WEIGHTS).open("rb") as file:
        return DIGEST_PREFIX + hashlib.file_digest(file, lambda: digest).hexdigest()
