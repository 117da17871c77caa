"""Prediction over HTTP. Only this module may be imported without the `serve` extra."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Limits:
    max_megabytes: int = field(default=256, metadata={"help": "the largest upload"})
    max_seconds: int = field(default=7200, metadata={"help": "the longest uploaded recording"})
    max_queue: int = field(default=32, metadata={"help": "recordings being labelled, and also live streams"})
    timeout: int = field(default=20, metadata={"help": "seconds for which a client may send nothing"})
    nj: int = field(default=1, metadata={"help": "threads that label"})
