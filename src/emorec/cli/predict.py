"""`emorec predict`."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import emorec
from emorec.cli.evaluate import MODULE_HELP
from emorec.errors import AudioError, EmorecError
from emorec.io.progress import progress

if TYPE_CHECKING:
    from emorec.recognizer.recognizer import Prediction, Priors, Recognizer


def add_commands(commands: Any) -> None:
    parser = commands.add_parser(
        "predict",
        help="label recordings with a trained model",
        description="Writes CSV to standard output: a row for each clip, or timed rows for a long recording. "
        "The status is ok, no_speech or error. A bad file does not stop the rest, but makes the exit code 1.",
        epilog="example: emorec predict model.h5 calls/ > labels.csv",
    )
    parser.add_argument(
        "model", type=Path, metavar="MODEL", help="from `emorec train`, or an experiment's final.h5"
    )
    parser.add_argument("audio", nargs="+", metavar="AUDIO", help="files, or folders to search")
    parser.add_argument(
        "--channel", type=int, metavar="N", help="use this channel alone: 1 is left, 2 is right"
    )
    parser.add_argument(
        "--priors",
        help="`training`, or weights such as angry=1,neutral=8,sad=1 (default: equal for all classes)",
    )
    parser.add_argument(
        "--timeline", type=Path, metavar="PICTURE", help="also draw one recording: .png, .svg or .pdf"
    )
    parser.add_argument(
        "--speaker-norm",
        action="store_true",
        help="all the audio is one speaker's: normalise its clips together",
    )
    parser.add_argument("--module", action="append", default=[], help=MODULE_HELP)
    parser.set_defaults(run=predict)


def predict(arguments: argparse.Namespace) -> None:
    from emorec.io.tables import CsvWriter

    recognizer, priors = emorec.load(arguments.model, arguments.module), _priors(arguments.priors)
    recognizer.prior_weights(priors)
    files = [file for name in arguments.audio for file in _files(name)]
    if arguments.timeline:
        from emorec.evaluation.plots import check_picture_path

        check_picture_path(arguments.timeline)
        if len(files) != 1:
            raise EmorecError(f"--timeline draws one recording, and there are {len(files)}")
    if arguments.speaker_norm:
        rows = iter(recognizer.predict_speaker(files, channel=arguments.channel, priors=priors))
    else:
        rows = _each_alone(recognizer, files, arguments.channel, priors)

    writer, classes, target = CsvWriter(sys.stdout), recognizer.classes, recognizer.model.target
    writer.writerow(["file", "start", "end", "status", *target.columns, "unfamiliar"])
    failed, drawn = False, []
    for row in rows:
        probabilities = [(row.probabilities or row.values).get(name, float("nan")) for name in classes]
        times = ["", ""] if row.problem else [f"{row.start:.2f}", f"{row.end:.2f}"]
        unfamiliar = f"{row.unfamiliar:.3f}" if row.status == "ok" else ""
        writer.writerow([row.file, *times, row.status, *target.cells(probabilities), unfamiliar])
        if row.problem:
            failed = True
            print(f"error: {row.problem}", file=sys.stderr)
        elif arguments.timeline:
            drawn.append((row.end, probabilities))
    if drawn:
        from emorec.evaluation.plots import plot_timeline

        plot_timeline([0, *(end for end, _ in drawn)], [p for _, p in drawn], classes, arguments.timeline)
    if failed:
        sys.exit(1)


def _files(name: str) -> list[str]:
    """A folder with no audio stays in the list, to get its own error row."""
    from emorec.io.audio.search import find_audio

    return [str(path) for path in (find_audio(Path(name)) if Path(name).is_dir() else [])] or [name]


def _each_alone(
    recognizer: "Recognizer", files: Sequence[str], channel: int | None, priors: "Priors"
) -> Iterator["Prediction"]:
    from emorec.recognizer.recognizer import failure

    for file in files if sys.stdout.isatty() else progress(files, "labelling"):
        try:
            if Path(file).is_dir():
                raise AudioError(f"{file}: the folder holds no audio files")
            yield from recognizer.predict(file, channel=channel, priors=priors)
        except AudioError as error:
            yield failure(file, error)


def _priors(text: str | None) -> "Priors":
    if text is None or "=" not in text:
        return text
    try:
        return {name: float(weight) for name, weight in (item.rsplit("=", 1) for item in text.split(","))}
    except ValueError:
        raise EmorecError(f"--priors is {text!r}; write it as angry=0.2,neutral=0.8") from None
