"""Frozen dataclasses as plain trees of JSON values and arrays: the project's stand-in for pickle.

Only registered classes can be rebuilt, so a file can never name code to run. A class is stored
under its own name and its field names: renaming either changes the model file format.
"""

import dataclasses
import hashlib
import json
from collections.abc import Callable
from typing import Any, dataclass_transform

import numpy as np

from emorec.errors import EmorecError

CLASSES: dict[str, type] = {}


@dataclass_transform(frozen_default=True)
def stored[T](cls: type[T]) -> type[T]:
    """Makes `cls` a frozen dataclass that can be saved, fingerprinted and sent to a job."""
    earlier = CLASSES.get(cls.__name__)
    if earlier and earlier.__module__.startswith("emorec."):  # A user's own class may be defined anew.
        raise TypeError(f"emorec has a stored class called {cls.__name__} already")
    CLASSES[cls.__name__] = cls
    return dataclasses.dataclass(frozen=True)(cls)


def to_tree(value: Any, put_array: Callable[[str, np.ndarray], Any], path: str = "") -> Any:
    """A JSON value for `value`. Each array is replaced by what `put_array(path, array)` returns."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        return {"array": put_array(path or "/value", value)}
    if isinstance(value, tuple | list):
        return [to_tree(item, put_array, f"{path}/{index}") for index, item in enumerate(value)]
    instance: Any = value
    name = type(value).__name__
    if CLASSES.get(name) is not type(value):
        raise TypeError(f"{name} is not a stored class")
    fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(instance)}
    return {"type": name, "fields": {k: to_tree(v, put_array, f"{path}/{k}") for k, v in fields.items()}}


def from_tree(tree: Any, get_array: Callable[[Any], np.ndarray]) -> Any:
    """The inverse of `to_tree`. Sequences come back as tuples."""
    if isinstance(tree, list):
        return tuple(from_tree(item, get_array) for item in tree)
    if not isinstance(tree, dict):
        return tree
    if "array" in tree:
        return get_array(tree["array"])
    if tree["type"] not in CLASSES:
        raise EmorecError(
            f"{tree['type']} is not part of emorec. Name the module that defines it with --module"
        )
    return CLASSES[tree["type"]](**{k: from_tree(v, get_array) for k, v in tree["fields"].items()})


def array_digest(array: np.ndarray) -> str:
    digest = hashlib.sha256(f"{array.dtype.str}{array.shape}".encode())
    digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()[:20]


def fingerprint(*values: Any) -> str:
    """A short hash that changes when any of `values` does."""
    tree = to_tree(values, lambda _, array: array_digest(array))
    return hashlib.sha256(json.dumps(tree).encode()).hexdigest()[:20]
