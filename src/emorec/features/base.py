"""What every feature set takes, and what it must offer."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import numpy as np


@dataclass(frozen=True, eq=False)
class Speech:
    """One clip as the front end leaves it: mono float32, levelled and trimmed, at 8 or 16 kHz."""

    samples: np.ndarray
    rate: int
    intact: bool = False  # Whether the front end found no other sound to cut out or repair.
    _analyses: dict[Any, Any] = field(default_factory=dict, repr=False)

    def shared[T](self, analysis: Callable[[Speech], T]) -> T:
        """`analysis(self)`, computed once however many feature sets ask. Do not change the result."""
        if analysis not in self._analyses:
            self._analyses[analysis] = analysis(self)
        return self._analyses[analysis]


class FeatureSet:
    """Subclasses are `@stored`. Their fields are the options of a conf file whose `--type` is `name`."""

    name: ClassVar[str]
    yields: ClassVar[Literal["frames", "vector"]]

    def extract(self, speech: Speech) -> np.ndarray:
        """Finite float32: (frames, dimensions), perhaps with no rows, or (dimensions,)."""
        raise NotImplementedError

    def column_names(self) -> list[str]:
        """A distinct name for each dimension, in order. Unless a set knows better, they are numbered."""
        noise = np.random.default_rng(0).normal(0, 0.1, 16000).astype(np.float32)
        return [f"{self.name}_{n + 1}" for n in range(self.extract(Speech(noise, 16000)).shape[-1])]

    def pinned(self) -> FeatureSet:
        """This set, with anything that could change outside the project fixed to its present state."""
        return self

    def embedded(self) -> FeatureSet:
        """This set as a model file holds it."""
        return self
