"""From a stream to rows, under one set of options."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from emorec.errors import AudioError, EmorecError, NoSpeechError
from emorec.features.front_end import MIN_SECONDS
from emorec.io.audio import MAX_CLIP_SECONDS
from emorec.io.audio.stream import Stream, named
from emorec.io.corpus.utterance import class_name
from emorec.io.segments import Segment
from emorec.recognizer.model_file import Features, ModelFile
from emorec.recognizer.segments import Channel, Piece, given_pieces, pieces
from emorec.systems.adapted import matching
from emorec.systems.targets.base import Priors

MIN_TYPICAL_SECONDS, MAX_TYPICAL_SECONDS = 1.0, 10.0
ALWAYS_WHOLE_SECONDS = 10.0
MIN_CLIPS_OF_A_SPEAKER = 5
SLIVER_SECONDS = 0.2  # A shorter gap between two turns gets no row of its own.

Names = str | Iterable[str] | None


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
    channel: int | None = None  # From 1. Channels that carry one sound go by the first of them.
    speaker: str | None = None

    @property
    def unlike_training(self) -> bool:
        return self.unfamiliar > 0.5


Row = tuple[Prediction, Features | None]


class Labeller:
    def __init__(
        self,
        model: ModelFile,
        channel: Channel = None,
        priors: Priors = None,
        classes: Names = None,
        speaker_norm: bool = False,
    ) -> None:
        self.system = speaker_norm_system(model) if speaker_norm else model.final
        self.model, self.channel, self.chosen = model, channel, chosen_classes(model.target.names, classes)
        if not (channel in (None, "mix") or isinstance(channel, int | np.integer)):
            raise EmorecError(f"the channel is {channel!r}, and must be a number or `mix`")
        whole: Any = model.target
        self.target = dataclasses.replace(whole, names=tuple(whole.names[n] for n in self.chosen))
        if isinstance(priors, Mapping):
            unwanted = {name.casefold() for name in set(whole.names) - set(self.target.names)}
            priors = {k: weight for k, weight in priors.items() if k.strip().casefold() not in unwanted}
        self.weights = self.target.weights(priors, model.priors[self.chosen])

    def warm_up(self) -> None:
        """Loads the kernels and weights, so that the first live turn or request does not wait for them."""
        from emorec.io.audio.demo import synthesise_clip

        samples = np.pad(synthesise_clip(0, "neutral", seconds=1), (0, 16000))[:, None]
        list(Labeller(self.model).rows(Stream("", 16000, [samples], live=True)))

    def batches(
        self, stream: Stream, segments: Sequence[Segment] | None = None
    ) -> Iterator[list[Prediction]]:
        """For each block of the stream, the rows that it completes. Then those that its end completes."""
        for rows in self._extracted(stream, segments):
            yield [self._labelled([row])[0] for row in rows]

    def rows(self, stream: Stream, segments: Sequence[Segment] | None = None) -> Iterator[Prediction]:
        return (row for batch in self.batches(stream, segments) for row in batch)

    def unlabelled(self, stream: Stream, segments: Sequence[Segment] | None = None) -> list[Row]:
        return [row for batch in self._extracted(stream, segments) for row in batch]

    def normalised(self, rows: Sequence[Row]) -> list[Prediction]:
        """Labels rows as one speaker's, or where segments name the speakers, as each one's."""
        labelled: dict[int, Prediction] = {}
        for speaker in dict.fromkeys(row.speaker for row, _ in rows):
            own = {number: row for number, row in enumerate(rows) if row[0].speaker == speaker}
            spoken = sum(features is not None for _, features in own.values())
            if spoken < MIN_CLIPS_OF_A_SPEAKER and (spoken or len(own) == len(rows)):
                who = f", and {speaker!r} has {spoken}" if speaker else ""
                raise EmorecError(
                    f"speaker normalisation needs at least {MIN_CLIPS_OF_A_SPEAKER} clips with speech{who}"
                )
            labelled.update(zip(own, self._labelled(list(own.values()))))
        return [labelled[number] for number in range(len(rows))]

    def _extracted(self, stream: Stream, segments: Sequence[Segment] | None) -> Iterator[Iterator[Row]]:
        if segments is not None:
            for batch in given_pieces(stream, self.channel, segments):
                yield (self._given(stream, piece) for piece in batch)
            return
        typical = min(max(self.model.typical_seconds, MIN_TYPICAL_SECONDS), MAX_TYPICAL_SECONDS)
        whole_up_to = min(max(2 * self.model.long_seconds, ALWAYS_WHOLE_SECONDS), MAX_CLIP_SECONDS)
        reached: dict[int | None, float] = {}
        for batch in pieces(stream, self.channel, typical, whole_up_to):
            yield (row for piece in batch for row in self._tiled(stream, piece, reached))

    def _labelled(self, rows: Sequence[Row]) -> list[Prediction]:
        spoken = [features for _, features in rows if features is not None]
        judged = zip(*self.model.judge(spoken, self.system)) if spoken else iter(())
        labelled = []
        for row, features in rows:
            if features is not None:
                outputs, unfamiliar = next(judged)
                fields = self.target.fields(outputs[self.chosen], self.weights)
                row = dataclasses.replace(row, status="ok", unfamiliar=float(unfamiliar), **fields)
            labelled.append(row)
        return labelled

    def _tiled(self, stream: Stream, piece: Piece, reached: dict[int | None, float]) -> Iterator[Row]:
        """A piece's row, after one for all that was not speech since its channel's last."""
        start, end = piece.start / stream.rate, (piece.start + len(piece.samples)) / stream.rate
        row = Prediction(
            stream.file, reached.get(piece.channel, 0.0), end, "no_speech", channel=piece.channel
        )
        features = self._features(stream, piece) if len(piece.samples) else None
        if features is not None:
            if start - row.start >= SLIVER_SECONDS:
                yield dataclasses.replace(row, end=start), None
                row = dataclasses.replace(row, start=start)
        elif not piece.is_last or row.start >= end:
            return
        reached[piece.channel] = end
        yield row, features

    def _given(self, stream: Stream, piece: Piece) -> Row:
        assert piece.segment
        start, end, speaker = piece.segment[:3]
        row = Prediction(stream.file, start, end, "no_speech", channel=piece.channel, speaker=speaker)
        if not len(piece.samples) and end - start >= MIN_SECONDS:
            problem = f"{stream.name}: a turn starts at {start:g} s, after the recording's end"
            return dataclasses.replace(row, status="error", problem=problem), None
        return row, self._features(stream, piece) if len(piece.samples) else None

    def _features(self, stream: Stream, piece: Piece) -> Features | None:
        """None without speech. Only a whole recording can be too short."""
        if not piece.is_last and len(piece.samples) < 1.1 * MIN_SECONDS * stream.rate:
            return None
        with named(stream.name):
            try:
                speech = self.model.band.prepare(piece.samples, stream.rate)
            except NoSpeechError:
                return None
        return self.model.extract(speech)


def speaker_norm_system(model: ModelFile) -> str:
    if model.final_speaker_norm is None:
        raise EmorecError("this model has no speaker-normalised system. Train it with --speaker-norm.")
    return model.final_speaker_norm


def chosen_classes(names: Sequence[str], classes: Names) -> list[int]:
    """Their places among the model's `names`. `Angry` finds `anger`."""
    if classes is None:
        return list(range(len(names)))
    given = classes.split(",") if isinstance(classes, str) else classes
    wanted = list(map(class_name, given)) or [""]
    places = matching(wanted, list(map(class_name, names))).tolist()
    if -1 in places:
        raise EmorecError(f"the model has no class {wanted[places.index(-1)]!r}; it has {', '.join(names)}")
    return sorted(set(places))


def parse_priors(text: str | None) -> Priors:
    if text is None or "=" not in text:
        return text
    try:
        return {name: float(weight) for name, weight in (item.rsplit("=", 1) for item in text.split(","))}
    except ValueError:
        raise EmorecError(f"the priors are {text!r}; write them as angry=0.2,neutral=0.8") from None


def failure(file: str, error: AudioError) -> Prediction:
    return Prediction(file, 0.0, 0.0, "error", problem=str(error))
