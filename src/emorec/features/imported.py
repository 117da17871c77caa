"""Features that another program made, such as Kaldi's x-vectors."""

import itertools
from pathlib import Path
from typing import Literal

from emorec.errors import EmorecError
from emorec.features.base import FeatureSet
from emorec.io.archives import read_entries, read_scp
from emorec.stored import stored


@stored
class Imported(FeatureSet):
    """New clips have no such features, so a system that takes them cannot go into a model file."""

    name = "imported"

    scp: str
    yields: Literal["frames", "vector"]  # type: ignore[misc]

    @staticmethod
    def of(scp: Path) -> Imported:
        arrays = list(itertools.islice(read_entries(read_scp(scp).values()), 50))
        if not arrays:
            raise EmorecError(f"{scp}: it lists no features")
        return Imported(str(scp), "vector" if all(x.ndim == 1 or len(x) == 1 for x in arrays) else "frames")
