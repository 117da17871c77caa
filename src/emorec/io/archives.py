"""Kaldi archives (ark) of matrices and vectors, and their indexes (scp).

This is the only module that imports kaldiio, which writes entries and expands compressed ones.
Left to itself it would run commands and unpickle, so it never sees a file name, only the bytes of
an entry whose header has been checked here.
"""

import io
import os
import re
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from emorec.errors import EmorecError, missing
from emorec.io.atomic import atomic_path, write_text
from emorec.io.kaldi.datadir import byte_order, is_key, read_records
from emorec.io.problems import Problems
from emorec.stored import stored

HEADER_BYTES = 22  # The longest: that of a compressed matrix.
MAX_KEY_BYTES = 16384
PLAIN = {b"\0BFM \4": "<f4", b"\0BDM \4": "<f8", b"\0BFV \4": "<f4", b"\0BDV \4": "<f8"}
# Bytes for each column and for each value.
COMPRESSED = {b"\0BCM ": (8, 1), b"\0BCM2 ": (0, 2), b"\0BCM3 ": (0, 1)}


@stored
class Entry:
    """Where one array is. As a string, it is the value of a line of an scp file."""

    ark: str
    offset: int

    def __str__(self) -> str:
        return f"{self.ark}:{self.offset}"


def write_archive(ark: Path, items: Iterable[tuple[str, np.ndarray]]) -> None:
    """Streams matrices and vectors into `ark`, then writes the index beside it as `.scp`.

    float64 is kept and any other type becomes float32. An empty matrix becomes 0 x 0, as Kaldi insists.
    """
    from kaldiio.matio import write_array

    scp, location = ark.with_suffix(".scp"), str(ark.absolute())
    if scp == ark or re.search(r"[\r\n]", location):
        raise EmorecError(f"{location!r} cannot be the name of an archive")
    offsets: dict[str, int] = {}
    with atomic_path(ark) as partial:
        with partial.open("wb") as file:
            for key, array in items:
                if not is_key(key) or key in offsets:
                    raise EmorecError(f"{ark}: the key {key!r} is repeated, or is not a Kaldi key")
                if array.ndim not in (1, 2):
                    raise EmorecError(f"{ark}: {key!r} has the shape {array.shape}: not a matrix or a vector")
                array = np.asarray(array, np.float64 if array.dtype == np.float64 else np.float32)
                file.write(byte_order(key) + b" ")
                offsets[key] = file.tell()
                write_array(file, array if array.size else array.reshape((0,) * array.ndim))
        scp.unlink(missing_ok=True)  # After a kill, an old index must not point into the new archive.
    write_text(scp, "".join(f"{key} {location}:{offset}\n" for key, offset in offsets.items()))


def read_scp(scp: Path) -> dict[str, Entry]:
    """The entries in the file's order. As in Kaldi, a relative path starts at the working directory."""
    if not scp.is_file():
        raise missing(scp)
    problems = Problems(scp)
    table, lines = read_records(scp, problems)
    entries = {}
    for key, value in table.items():
        ark, _, offset = value.rpartition(":")
        if ark and offset.isdecimal() and len(offset) < 20:
            entries[key] = Entry(ark, int(offset))
        else:
            problems.add(f"{value!r} is not `archive:offset`; commands and ranges are not read", lines[key])
    problems.raise_if_any()
    return entries


def read_entries(entries: Iterable[Entry]) -> Iterator[np.ndarray]:
    """The array of each entry. An archive stays open for as long as the entries are in it."""
    archive = None
    try:
        for entry in entries:
            if archive is None or archive.path != entry.ark:
                if archive:
                    archive.file.close()
                archive = _Archive(entry.ark)
            yield archive.read(entry.offset)[0]
    finally:
        if archive:
            archive.file.close()


def read_ark(ark: Path) -> Iterator[tuple[str, np.ndarray]]:
    archive, offset = _Archive(str(ark)), 0
    with archive.file:
        while offset < archive.size:
            key, space, _ = archive.bytes_at(offset, 256).partition(b" ")
            if not space:
                key, space, _ = archive.bytes_at(offset, MAX_KEY_BYTES).partition(b" ")
            array, offset = archive.read(offset + len(key) + 1)
            yield key.decode(errors="surrogateescape"), array


class _Archive:
    def __init__(self, path: str) -> None:
        if not Path(path).is_file():
            raise missing(Path(path), "no such archive")
        self.path, self.file = path, io.FileIO(path)
        self.size = os.fstat(self.file.fileno()).st_size

    def bytes_at(self, offset: int, count: int) -> bytes:
        self.file.seek(offset)
        return self.file.read(count)

    def read(self, offset: int) -> tuple[np.ndarray, int]:
        """The array at `offset`, and the offset after it."""
        self._check_room(offset, offset + 10)
        header = self.bytes_at(offset, HEADER_BYTES).ljust(HEADER_BYTES, b"\0")
        dtype = PLAIN.get(header[:6])
        if dtype is None:
            return self._read_compressed(offset, header)
        # With the size checked, the values can go straight into their array: no copy, and writable.
        shape = struct.unpack_from("<IxI" if header[3:4] == b"M" else "<I", header, 6)
        start = offset + 5 + 5 * len(shape)
        end = start + int(dtype[2]) * shape[0] * (shape[1] if len(shape) == 2 else 1)
        self._check_room(offset, end)
        array = np.empty(shape, dtype)
        self.file.seek(start)
        if end > start and self.file.readinto(array.data) != end - start:
            raise EmorecError(f"{self.path}: the entry at byte {offset} could not be read in full")
        return array, end

    def _read_compressed(self, offset: int, header: bytes) -> tuple[np.ndarray, int]:
        token = header[: header.find(b" ") + 1]
        if token not in COMPRESSED:
            raise EmorecError(
                f"{self.path}: the entry at byte {offset} is not one of Kaldi's binary matrices or vectors. "
                "Convert a text archive with `copy-feats ark:TEXT ark:BINARY`"
            )
        rows, columns = struct.unpack_from("<II", header, len(token) + 8)
        column_bytes, value_bytes = COMPRESSED[token]
        end = offset + len(token) + 16 + columns * (column_bytes + rows * value_bytes)
        self._check_room(offset, end)
        if not rows * columns:
            # Kaldi writes four more zero bytes after the header of an empty compressed matrix.
            return np.empty((0, 0), np.float32), end + 4 * (self.bytes_at(end, 4) == bytes(4))

        from kaldiio.matio import read_matrix_or_vector

        array = read_matrix_or_vector(io.BytesIO(self.bytes_at(offset, end - offset)))
        return np.ascontiguousarray(array, np.float32), end

    def _check_room(self, offset: int, end: int) -> None:
        if end > self.size:
            raise EmorecError(
                f"{self.path}: truncated or damaged: the entry at byte {offset} runs past its end"
            )
