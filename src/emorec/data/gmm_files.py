"""One EM pass by hand, on files that Kaldi reads too: the library side of the GMM scripts in steps/."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from emorec.errors import EmorecError
from emorec.io import hdf5
from emorec.io.archives import read_entries, read_scp
from emorec.io.kaldi_gmm import read_diag_gmm, write_diag_gmm
from emorec.models.gmm import Gmm, GmmStats, accumulate

FRAMES_AT_ONCE = 8192


def read_gmm(path: Path) -> Gmm:
    return Gmm(*read_diag_gmm(path))


def write_gmm(path: Path, gmm: Gmm) -> None:
    write_diag_gmm(path, gmm.weights, gmm.means, gmm.variances)


def read_stats(path: Path, like: np.ndarray) -> GmmStats:
    """`like` is a (K, D) array whose shape the statistics must have."""
    stats = hdf5.load(path)
    if not isinstance(stats, GmmStats) or stats.first.shape != like.shape:
        raise EmorecError(f"{path}: not the statistics of a GMM of this size")
    return stats


def matching_stats(paths: list[Path]) -> Iterator[Any]:
    """Statistics of one kind and size. Those of an empty shard are None."""
    kinds = set()
    for path in paths:
        if (stats := hdf5.load(path)) is not None:
            kinds.add((type(stats), stats.first.shape if isinstance(stats, GmmStats) else ()))
            if len(kinds) > 1 or not hasattr(stats, "__add__"):
                raise EmorecError(f"{path}: not statistics, or not of the same model as {paths[0]}")
        yield stats


def accumulate_archive(gmm: Gmm | None, scp: Path) -> tuple[Gmm, GmmStats]:
    """The E step over every matrix that `scp` lists. With no model, that of a single Gaussian."""
    matrices = (matrix for matrix in read_entries(read_scp(scp).values()) if matrix.size)
    first = next(matrices, None)
    if first is None:
        raise EmorecError(f"{scp}: it holds no frames")
    gmm = gmm or Gmm.standard(first.shape[-1])
    stats = accumulate(gmm, first[:0])
    for frames in _joined(itertools.chain([first], matrices), gmm.means.shape[1], scp):
        stats += accumulate(gmm, frames)
    if not np.isfinite(stats.log_likelihood):
        raise EmorecError(f"{scp}: some frames are not finite")
    return gmm, stats


def _joined(matrices: Iterator[np.ndarray], dimension: int, scp: Path) -> Iterator[np.ndarray]:
    held, count = [], 0
    for matrix in matrices:
        if matrix.shape[1:] != (dimension,):
            raise EmorecError(
                f"{scp}: an entry has the shape {matrix.shape}, and the GMM {dimension} dimensions"
            )
        held.append(matrix)
        count += len(matrix)
        if count >= FRAMES_AT_ONCE:
            yield np.concatenate(held)
            held, count = [], 0
    if held:
        yield np.concatenate(held)
