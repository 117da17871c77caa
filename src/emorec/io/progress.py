"""Telling the user what is going on, on standard error."""

import logging
import sys
from collections.abc import Iterable


def progress[T](items: Iterable[T], title: str, total: int | None = None) -> Iterable[T]:
    """A bar on a terminal, and nothing elsewhere."""
    if not sys.stderr.isatty():
        return items
    from tqdm import tqdm

    return tqdm(items, title, total, leave=False)


def show_messages() -> None:
    """The library only logs. Commands call this to print what it says."""
    handler, logger = logging.StreamHandler(), logging.getLogger("emorec")
    handler.setLevel(logging.INFO)
    logger.handlers = [handler]
    logger.setLevel(logging.INFO)
