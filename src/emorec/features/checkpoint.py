"""Refusing an encoder's checkpoint that does not fill its network."""

from collections.abc import Collection
from pathlib import Path

from emorec.errors import EmorecError

MOST_NAMED = 8


def require_weights(path: Path, missing: Collection[str], misshapen: Collection[str]) -> None:
    """Such weights would be left out or drawn at random, and the features would look sound."""
    faults = []
    for fault, names in (("missing", missing), ("not of the shape that config.json gives", misshapen)):
        if names:
            rest = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
            faults.append(f"weights are {fault}: {', '.join(sorted(names)[:MOST_NAMED])}{rest}")
    if faults:
        raise EmorecError(f"{path}: {'; '.join(faults)}")
