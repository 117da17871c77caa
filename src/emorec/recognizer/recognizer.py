"""Labelling recordings with a trained model."""

import dataclasses
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from emorec.errors import AudioError, EmorecError, NoSpeechError
from emorec.io import hdf5
from emorec.io.audio import one_channel
from emorec.io.audio.stream import Audio, Stream, open_stream
from emorec.recognizer.model_file import Features, ModelFile, check_model_path, read_model
from emorec.recognizer.segments import pieces
from emorec.systems.catalogue import import_modules
from emorec.systems.targets.base import Priors

MIN_CLIPS_OF_A_SPEAKER = 5
MIN_PIECE_SECONDS, MAX_PIECE_SECONDS = 1.0, 120.0
ALWAYS_WHOLE_SECONDS = 10.0


@dataclasses.dataclass(frozen=True)
class Prediction:
    """One row of `emorec predict`."""

    file: str
    start: float
    end: float
    status: str  # ok, no_speech or error.
    emotion: str | None = None
    probabilities: dict[str, float] = dataclasses.field(default_factory=dict)
    unfamiliar: float = 0.0  # From 0 for audio like the training audio, to 1 for audio far from it.
    problem: str | None = None
    values: dict[str, float] = dataclasses.field(default_factory=dict)  # From a model of numbers.

    @property
    def unlike_training(self) -> bool:
        return self.unfamiliar > 0.5


Row = tuple[Prediction, Features | None]


class Recognizer:
    """A trained model. `emorec.load` and `emorec.train` return one."""

    def __init__(self, model: ModelFile) -> None:
        self.model = model
        self.classes = model.target.names

    def save(self, path: str | os.PathLike[str]) -> None:
        check_model_path(Path(path))
        hdf5.save(Path(path), self.model)

    def predict(
        self,
        audio: Audio,
        sample_rate: int | None = None,
        *,
        channel: int | None = None,
        priors: Priors = None,
    ) -> list[Prediction]:
        """One row for a clip, or timed rows for a long recording. Raises `AudioError` for bad audio.

        `audio` is a path, or samples at `sample_rate`. `channel` counts from 1. `priors` is "training"
        or a weight for each class; without it the classes are equally likely.
        """
        weights = self.prior_weights(priors)
        rows = self._rows(audio, sample_rate, channel)
        return [self._labelled([row], self.model.final, weights)[0] for row in rows]

    def predict_speaker(
        self,
        clips: Iterable[Audio],
        sample_rate: int | None = None,
        *,
        channel: int | None = None,
        priors: Priors = None,
    ) -> list[Prediction]:
        """Rows for clips of one speaker, normalised together. A bad clip gets the status `error`."""
        weights, final = self.prior_weights(priors), self.speaker_norm_system()
        rows: list[Row] = []
        for clip in clips:
            try:
                rows += self._rows(clip, sample_rate, channel)
            except AudioError as error:
                rows.append((failure(clip, error), None))
        if sum(features is not None for _, features in rows) < MIN_CLIPS_OF_A_SPEAKER:
            raise EmorecError(
                f"speaker normalisation needs at least {MIN_CLIPS_OF_A_SPEAKER} clips with speech"
            )
        return self._labelled(rows, final, weights)

    def speaker_norm_system(self) -> str:
        if self.model.final_speaker_norm is None:
            raise EmorecError("this model has no speaker-normalised system. Train it with --speaker-norm.")
        return self.model.final_speaker_norm

    def prior_weights(self, priors: Priors) -> np.ndarray:
        return self.model.target.weights(priors, self.model.priors)

    def _rows(self, audio: Audio, rate: int | None, channel: int | None) -> Iterator[Row]:
        with open_stream(audio, rate) as stream:
            yield from self._cut(stream, channel)

    def _cut(self, stream: Stream, channel: int | None) -> Iterator[Row]:
        model, file, rate, name = self.model, stream.file, stream.rate, stream.file or "the samples"
        blocks = (one_channel(block, channel, name) for block in stream.blocks)
        typical = min(max(model.typical_seconds, MIN_PIECE_SECONDS), MAX_PIECE_SECONDS)
        whole_up_to = min(max(2 * model.long_seconds, ALWAYS_WHOLE_SECONDS), 5 * MAX_PIECE_SECONDS)
        position, silence = 0, None
        for piece in pieces(blocks, rate, typical, whole_up_to):
            row = Prediction(file, position / rate, (position + len(piece)) / rate, "no_speech")
            position += len(piece)
            try:
                speech = model.band.prepare(piece, rate)
            except NoSpeechError:
                silence = dataclasses.replace(silence or row, end=row.end)
                continue
            except AudioError as error:
                raise AudioError(f"{name}: {error}") from error
            if silence:
                yield silence, None
                silence = None
            yield row, model.extract(speech)
        if silence:
            yield silence, None

    def _labelled(self, rows: Sequence[Row], system: str, weights: np.ndarray) -> list[Prediction]:
        spoken = [features for _, features in rows if features is not None]
        judged = zip(*self.model.judge(spoken, system)) if spoken else iter(())
        labelled = []
        for row, features in rows:
            if features is not None:
                outputs, unfamiliar = next(judged)
                fields = self.model.target.fields(outputs, weights)
                row = dataclasses.replace(row, status="ok", unfamiliar=float(unfamiliar), **fields)
            labelled.append(row)
        return labelled


def load(path: str | os.PathLike[str], modules: Iterable[str | Path] = ()) -> Recognizer:
    """Opens a model file: an experiment's final.h5, or what `emorec train` wrote.

    `modules` are those of the user's own that its experiment named. The file itself never runs any.
    """
    import_modules(modules)
    return Recognizer(read_model(path))


def failure(audio: Audio, error: AudioError) -> Prediction:
    file = os.fspath(audio) if isinstance(audio, str | os.PathLike) else ""
    return Prediction(file, 0.0, 0.0, "error", problem=str(error))
