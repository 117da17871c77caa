"""Stage 3: an archive for each feature set, augmentation and block of clips."""

import functools
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from emorec.errors import AudioError
from emorec.features.augment import augmented
from emorec.features.band import Band
from emorec.features.base import FeatureSet, Speech
from emorec.io.archives import Entry, read_entries, read_scp, write_archive
from emorec.io.audio import Source, read_audio
from emorec.recipe.dataset import Dataset
from emorec.recipe.inspection import audio_digest, describe
from emorec.recipe.tasks import Task, blocks
from emorec.stored import fingerprint, stored

ORIGINAL = "original"
SECONDS_PER_BLOCK = 120


def read_speech(source: Source, band: Band, digest: str | None = None) -> Speech:
    samples, own_rate = read_audio(source)
    try:
        if digest is not None and audio_digest(samples) != digest:
            raise AudioError("it has changed since stage 1. Run again from there")
        return band.prepare(samples, own_rate)
    except AudioError as error:
        raise type(error)(f"{describe(source)}: {error}") from error


@stored
class FeaturePlan:
    cache: str
    dataset: Dataset
    code: str
    band: Band
    wanted: tuple[tuple[FeatureSet, str], ...]  # Each with ORIGINAL or the name of an augmentation.

    @functools.cached_property
    def blocks(self) -> dict[str, np.ndarray]:
        """Clips by fingerprint. An index holds absolute paths, so a folder that has moved needs new ones."""
        data, usable = self.dataset, np.flatnonzero(self.dataset.usable)
        runs = blocks((data.utterances[i].id for i in usable), data.seconds[usable] / SECONDS_PER_BLOCK)
        return {fingerprint(self.cache, data.identities[usable[run]]): usable[run] for run in runs}

    @functools.cached_property
    def keys(self) -> dict[tuple[FeatureSet, str], str]:
        return {pair: fingerprint(self.code, self.band, pair) for pair in self.wanted}

    @functools.cached_property
    def entries(self) -> Callable[[FeatureSet, str], dict[str, Entry]]:
        @functools.cache
        def entries(feature_set: FeatureSet, copy: str) -> dict[str, Entry]:
            return {k: v for index in self._indexes(feature_set, copy) for k, v in read_scp(index).items()}

        return entries

    @functools.cached_property
    def _speech(self) -> dict[tuple[str, str], list[Speech]]:
        """Kept for a block's other feature sets, with the analyses that they share."""
        return {}

    def tasks(self) -> list[Task]:
        return [
            Task(index, 3, index.stem, functools.partial(self._extract, feature_set, copy, index))
            for feature_set, copy in self.wanted
            for index in self._indexes(feature_set, copy)
        ]

    def release(self) -> None:
        self._speech.clear()

    def read(self, feature_set: FeatureSet, clips: np.ndarray, copies: Iterable[str]) -> Iterator[np.ndarray]:
        """The features of each clip's named copy."""
        tables = functools.cache(functools.partial(self.entries, feature_set))
        return read_entries(tables(copy)[self.dataset.utterances[i].id] for i, copy in zip(clips, copies))

    def size_in_bytes(self, feature_set: FeatureSet) -> int:
        return sum(index.with_suffix(".ark").stat().st_size for index in self._indexes(feature_set, ORIGINAL))

    def _indexes(self, feature_set: FeatureSet, copy: str) -> list[Path]:
        folder = Path(self.cache, "features", f"{feature_set.name}-{copy}-{self.keys[feature_set, copy]}")
        return [folder / f"{block}.scp" for block in self.blocks]

    def _block_speech(self, block: str, copy: str) -> list[Speech]:
        if (block, copy) not in self._speech:
            data = self.dataset
            self._speech[block, copy] = (
                [read_speech(data.utterances[i].source, self.band, data.audio[i]) for i in self.blocks[block]]
                if copy == ORIGINAL
                else [augmented(speech, copy) for speech in self._block_speech(block, ORIGINAL)]
            )
        return self._speech[block, copy]

    def _extract(self, feature_set: FeatureSet, copy: str, index: Path) -> None:
        ids = (self.dataset.utterances[i].id for i in self.blocks[index.stem])
        arrays = map(feature_set.extract, self._block_speech(index.stem, copy))
        write_archive(index.with_suffix(".ark"), zip(ids, arrays))
