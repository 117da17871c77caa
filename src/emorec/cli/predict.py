"""`emorec predict`."""

import argparse
from pathlib import Path
from typing import Any

from emorec.cli.evaluate import MODULE_HELP

MODEL_HELP = "general, a file from `emorec train`, or an experiment's final.h5"


def add_commands(commands: Any) -> None:
    parser = commands.add_parser(
        "predict",
        help="label recordings with a trained model",
        description="Writes a row for each clip, or for each turn of a long recording. The status is ok, "
        "no_speech or error. A bad file does not stop the rest, but makes the exit code 1.",
        epilog="example: emorec predict model.h5 calls/ > labels.csv",
    )
    add = parser.add_argument
    add("model", metavar="MODEL", help=MODEL_HELP)
    add("audio", nargs="+", metavar="AUDIO", help="files, folders to search, or - for a pipe")
    add("--channel", type=channel, metavar="N", help="this channel alone, from 1, or `mix` for all as one")
    add(
        "--segments",
        type=Path,
        metavar="FILE",
        help="the turns: RTTM, Kaldi, CSV, TextGrid, SRT, VTT or JSON",
    )
    add(
        "--raw-rate",
        type=positive,
        metavar="HZ",
        help="audio without a header is 16-bit samples at this rate",
    )
    add("--raw-channels", type=positive, default=1, metavar="N", help="and has this many channels")
    add("--classes", metavar="A,B", help="choose among these classes only")
    add("--priors", help="`training`, or weights such as angry=1,neutral=8,sad=1 (default: all equal)")
    add("--speaker-norm", action="store_true", help="all the audio is one speaker's: normalise it together")
    add("--format", choices=("csv", "jsonl", "textgrid"), help="default: as --out is named, or else csv")
    add("--out", type=Path, metavar="FILE", help="write here, and not to standard output")
    add("--summary", action="store_true", help="a row for each recording and speaker instead")
    add("--timeline", type=Path, metavar="FILE", help="also draw one recording: .html, .png, .svg or .pdf")
    add("--nj", type=positive, default=1, metavar="N", help="label this many files at a time")
    add("--module", action="append", default=[], help=MODULE_HELP)
    parser.set_defaults(run=predict)


def channel(text: str) -> int | str:
    return text if text == "mix" else int(text)


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be 1 or more")
    return int(text)


def predict(arguments: argparse.Namespace) -> None:
    from emorec.cli.labelling import label

    label(arguments)
