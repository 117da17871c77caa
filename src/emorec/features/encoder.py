"""A pretrained speech encoder as a feature set. Whisper and w2v-BERT need only the base install."""

import contextlib
import dataclasses
import functools
import os
from collections.abc import Iterator

import numpy as np
import soxr

from emorec.errors import EmorecError
from emorec.features.base import FeatureSet, Speech
from emorec.features.onnx_encoders import ARCHITECTURES, OnnxEncoder, prepared
from emorec.features.pretrained import locate
from emorec.features.torch_encoders import TorchEncoder
from emorec.stored import stored

RATE = 16000
MAX_PIECE_SECONDS = 30  # All that Whisper has positions for.
WAV2VEC_TYPES = ("wav2vec2", "hubert", "wavlm")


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
    groups: int = 3  # How many groups of neighbouring layers are kept apart.
    piece_seconds: float = MAX_PIECE_SECONDS  # A longer clip is cut into equal pieces.
    deviations: bool = True  # False keeps the means alone.
    quantised: bool = False  # ONNX Runtime's products in 8 bits, which is twice as fast.
    checksum: str = ""  # Of the weights that ONNX Runtime reads, as `pinned` gives it.

    def __post_init__(self) -> None:
        if not 0 <= self.from_depth <= self.to_depth <= 1:
            raise EmorecError("from-depth and to-depth must lie between 0 and 1, in that order")
        if not 1 <= self.piece_seconds <= MAX_PIECE_SECONDS:
            raise EmorecError(f"piece-seconds must lie between 1 and {MAX_PIECE_SECONDS}")
        if self.groups < 1:
            raise EmorecError(f"groups must be positive, not {self.groups}")

    def pinned(self) -> Encoder:
        """Also downloads, so that jobs find the encoder ready."""
        with _explained(self.model):
            pretrained = locate(self.model, self.revision)
            pinned = dataclasses.replace(self, model=pretrained.model, revision=pretrained.revision)
            if _runs_on_torch(pinned):
                _network(pinned)
                return pinned
            return dataclasses.replace(
                pinned,
                checksum=prepared(pretrained, _layer_numbers(self)[-1], self.quantised, self.checksum)[1],
            )

    def extract(self, speech: Speech) -> np.ndarray:
        network, first = _network(self), _layer_numbers(self)[0]
        samples = speech.samples if speech.rate == RATE else soxr.resample(speech.samples, speech.rate, RATE)
        pieces = np.array_split(samples, -(-len(samples) // round(self.piece_seconds * RATE)))
        moments = [[_moments(x) for x in network.layers(piece)[first:]] for piece in pieces]
        mean, square = np.mean(moments, axis=0).transpose(1, 0, 2)
        pooled = np.hstack([mean, np.sqrt(np.maximum(square - mean**2, 0))]) if self.deviations else mean
        return np.concatenate([group.mean(axis=0) for group in self._grouped(pooled)])

    def column_names(self) -> list[str]:
        numbers, config = _layer_numbers(self), locate(self.model, self.revision).config
        return [
            f"layers{group[0]}to{group[-1]}_{statistic}_{unit + 1}"
            for group in self._grouped(np.array(numbers))
            for statistic in (("mean", "std") if self.deviations else ("mean",))
            for unit in range(config.get("d_model") or config["hidden_size"])
        ]

    def _grouped(self, layers: np.ndarray) -> list[np.ndarray]:
        return np.array_split(layers, min(self.groups, len(layers)))


def _moments(frames: np.ndarray) -> np.ndarray:
    """(2, width): the mean and mean square. Frames are scaled to one length, so every layer counts alike."""
    squares = frames * frames
    gains = 1 / np.sqrt(squares.mean(axis=1) + 1e-12)
    return np.stack([gains @ frames, gains**2 @ squares]) / len(frames)


@functools.cache
def _layer_numbers(encoder: Encoder) -> range:
    with _explained(encoder.model):
        config = locate(encoder.model, encoder.revision).config
        kind = config["model_type"]
        if kind not in (known := (*ARCHITECTURES, *WAV2VEC_TYPES)):
            raise EmorecError(f"{encoder.model}: its type is {kind}, not {' or '.join(known)}")
        blocks = config["encoder_layers" if kind == "whisper" else "num_hidden_layers"]
    return range(round(encoder.from_depth * blocks), round(encoder.to_depth * blocks) + 1)


@functools.cache
def _network(encoder: Encoder) -> OnnxEncoder | TorchEncoder:
    depth = _layer_numbers(encoder)[-1]
    with _explained(encoder.model):
        pretrained = locate(encoder.model, encoder.revision)
        if _runs_on_torch(encoder):
            return TorchEncoder(pretrained, depth, os.environ.get("EMOREC_DEVICE", ""))
        return OnnxEncoder(pretrained, depth, encoder.quantised, encoder.checksum)


def _runs_on_torch(encoder: Encoder) -> bool:
    """Looking for a GPU would mean importing torch, which takes longer than labelling a clip."""
    kind = locate(encoder.model, encoder.revision).config["model_type"]
    return kind not in ARCHITECTURES or bool(os.environ.get("EMOREC_DEVICE"))


@contextlib.contextmanager
def _explained(model: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError) as error:
        cause = error if isinstance(error, OSError) else repr(error)
        raise EmorecError(f"{model}: cannot load the encoder: {cause}") from error
