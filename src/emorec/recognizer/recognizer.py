"""Labelling recordings with a trained model."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from numpy.typing import ArrayLike

from emorec.errors import AudioError
from emorec.io import hdf5
from emorec.io.audio.stream import Audio, live_stream, open_stream
from emorec.io.segments import read_segments, segments_of
from emorec.recognizer.labeller import Labeller, Names, Prediction, Row, failure, speaker_norm_system
from emorec.recognizer.model_file import ModelFile, check_model_path, read_model
from emorec.recognizer.segments import Channel
from emorec.systems.catalogue import import_modules
from emorec.systems.targets.base import Priors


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
        channel: Channel = None,
        priors: Priors = None,
        classes: Names = None,
        segments: str | os.PathLike[str] | None = None,
    ) -> list[Prediction]:
        """One row for a clip, or a row for each turn of a long recording. Raises `AudioError` for bad audio.

        `audio` is a path, or samples at `sample_rate`. Channels that differ get rows of their own, unless
        `channel` is one of them, from 1, or "mix". `priors` is "training" or a weight for each class; without
        it the classes are equally likely. `classes` chooses some of them. `segments` is a file of turns.
        """
        labeller = Labeller(self.model, channel, priors, classes)
        with open_stream(audio, sample_rate) as stream:
            turns = segments_of(stream.file, read_segments(Path(segments))) if segments else None
            return list(labeller.rows(stream, turns))

    def stream(
        self,
        blocks: Iterable[ArrayLike],
        sample_rate: int = 16000,
        *,
        channel: Channel = None,
        priors: Priors = None,
        classes: Names = None,
    ) -> Iterator[Prediction]:
        """The rows of live audio, each as soon as its turn is over. Blocks are (n,) or (n, channels)."""
        return Labeller(self.model, channel, priors, classes).rows(live_stream(blocks, sample_rate))

    def predict_speaker(
        self,
        clips: Iterable[Audio],
        sample_rate: int | None = None,
        *,
        channel: Channel = None,
        priors: Priors = None,
        classes: Names = None,
    ) -> list[Prediction]:
        """Rows for clips of one speaker, normalised together. A bad clip gets the status `error`."""
        labeller = Labeller(self.model, channel, priors, classes, speaker_norm=True)
        rows: list[Row] = []
        for clip in clips:
            try:
                with open_stream(clip, sample_rate) as stream:
                    rows += labeller.unlabelled(stream)
            except AudioError as error:
                file = os.fspath(clip) if isinstance(clip, str | os.PathLike) else ""
                rows.append((failure(file, error), None))
        return labeller.normalised(rows)

    def speaker_norm_system(self) -> str:
        return speaker_norm_system(self.model)


def load(path: str | os.PathLike[str], modules: Iterable[str | Path] = ()) -> Recognizer:
    """Opens a model file: an experiment's final.h5, or what `emorec train` wrote.

    `modules` are those of the user's own that its experiment named. The file itself never runs any.
    """
    import_modules(modules)
    return Recognizer(read_model(path))
