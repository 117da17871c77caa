"""Stored objects in HDF5: a JSON `structure`, a dataset per array, a version and a checksum."""

import io
import json
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from emorec.errors import EmorecError, missing
from emorec.io.atomic import write_bytes
from emorec.stored import fingerprint, from_tree, to_tree

FORMAT_VERSION = 2
MAX_GROWTH_BYTES = 256 << 20  # emorec compresses nothing, but h5repack may have.


def save(path: Path, value: Any) -> None:
    import h5py

    arrays: dict[str, np.ndarray] = {}

    def put_array(name: str, array: np.ndarray) -> str:
        arrays[name] = array
        return name

    structure = json.dumps(to_tree(value, put_array))
    # Built in memory, because HDF5 itself does not survive a full disk.
    image = io.BytesIO()
    with h5py.File(image, "w") as file:
        file.attrs["emorec_format"] = FORMAT_VERSION
        file.attrs["checksum"] = np.bytes_(fingerprint(structure, list(arrays.values())))
        file["structure"] = np.bytes_(structure)
        for name, array in arrays.items():
            file[f"arrays{name}"] = array
    write_bytes(path, image.getvalue())


def load(path: Path, migrations: Mapping[int, Callable[[Any], Any]] | None = None) -> Any:
    """`migrations` take the structure of a model from the format that is their key to the next."""
    version, tree, arrays = read(path)
    try:
        if migrations and tree["type"] == "ModelFile":
            for older in range(version, FORMAT_VERSION):
                tree = migrations[older](tree)
        return from_tree(tree, arrays.__getitem__)
    except (KeyError, ValueError, TypeError, RecursionError, EmorecError) as error:
        cause = (
            error if isinstance(error, EmorecError) else f"damaged, or not the file that is needed ({error})"
        )
        raise EmorecError(f"{path}: {cause}") from error


def read(path: Path) -> tuple[int, Any, dict[str, np.ndarray]]:
    """The format, the structure, and the arrays by name."""
    import h5py

    if not path.is_file():
        raise missing(path)
    arrays: dict[str, np.ndarray] = {}

    room = path.stat().st_size + MAX_GROWTH_BYTES

    def contents(name: str) -> Any:
        """A small file can claim an array of any size, or take one from another file."""
        nonlocal room
        dataset = h5py.h5d.open(file.id, name.encode())  # h5py's own objects cost more than the reading.
        storage, shape, dtype = dataset.get_create_plist(), dataset.shape, dataset.dtype
        elsewhere = storage.get_external_count() or storage.get_layout() == h5py.h5d.VIRTUAL
        if elsewhere or dataset.fileno != file.id.fileno or dtype.hasobject:
            raise ValueError(f"{name} is no plain array")
        if (room := room - math.prod(shape) * dtype.itemsize) < 0:
            raise ValueError(f"its arrays exceed its own size by more than {MAX_GROWTH_BYTES >> 20} MB")
        dataset.read(h5py.h5s.ALL, h5py.h5s.ALL, array := np.empty(shape, dtype))
        return array

    def read_array(node: dict[str, Any]) -> dict[str, Any]:
        if list(node) == ["array"]:
            arrays[node["array"]] = contents(f"arrays{node['array']}")
        return node

    try:
        with h5py.File(path, "r", locking=False) as file:
            version = int(file.attrs["emorec_format"])
            if version > FORMAT_VERSION:
                raise EmorecError(
                    f"{path}: written by a newer emorec (format {version}; this one reads up to "
                    f"{FORMAT_VERSION}). Upgrade emorec."
                )
            structure = contents("structure").item().decode()
            tree = json.loads(structure, object_hook=read_array)
            if file.attrs["checksum"].decode() != fingerprint(structure, list(arrays.values())):
                raise ValueError("wrong checksum")
    except (OSError, KeyError, ValueError, TypeError, RuntimeError, AttributeError) as error:
        raise EmorecError(f"{path}: damaged, or not an emorec file ({error})") from error
    return version, tree, arrays
