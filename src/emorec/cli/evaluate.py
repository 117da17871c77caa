"""`emorec evaluate` and `emorec train`."""

import argparse
import shlex
import sys
from pathlib import Path
from typing import Any

import emorec
from emorec.errors import EmorecError
from emorec.io.progress import show_messages
from emorec.io.reading import KEYWORDS, Reading
from emorec.recipe.settings import Settings

CORPUS_HELP = (
    "a table (CSV, TSV or xlsx) with the columns file,speaker,emotion and optionally start,end and fold "
    "or split; a folder per class; or a Kaldi data directory with utt2emo. Several are joined"
)
MODULE_HELP = "the .py file or module that defines a saved model's own features or classifier"
FOR_SAVED_MODELS = ("speaker_norm", "drop_duplicates", "allow_shared_speakers", "embed_audio")


def add_commands(commands: Any) -> None:
    parser = commands.add_parser(
        "evaluate",
        help="measure accuracy on speakers left out of training",
        description="Trains and tests by folds that keep speakers apart, or on a fixed split, and writes "
        "results.csv, predictions.csv, report.html and final.h5 to WORK/exp/EXPERIMENT. With --model, "
        "scores a saved model instead.",
        epilog="example: emorec evaluate clips.csv --work my_study",
    )
    _add_corpus(parser, "where data/ and exp/ go; a rerun there redoes only what has changed")
    parser.add_argument("--model", help="score this saved model, or general, and train nothing")
    parser.add_argument("--classes", metavar="A,B", help="with --model: choose among these classes alone")
    parser.add_argument(
        "--test", type=Path, nargs="+", default=[], metavar="CORPUS", help="test on these corpora"
    )
    parser.add_argument("--module", action="append", default=[], help=MODULE_HELP)
    Settings.add_to(parser, without=("data",))
    parser.set_defaults(run=evaluate)

    parser = commands.add_parser(
        "train",
        help="train a model on all of a corpus",
        description="Fits the experiment's final system to every clip, and saves it as one file.",
        epilog="example: emorec train clips.csv --out model.h5",
    )
    _add_corpus(
        parser, "keep features and fits here, for a rerun or from `evaluate` (default: a temporary folder)"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the model file to write")
    Settings.add_to(
        parser, without=("data", "allow_shared_speakers", "folds", "learning_curve", "embed_audio")
    )
    parser.set_defaults(run=train)


def _add_corpus(parser: argparse.ArgumentParser, work_help: str) -> None:
    parser.add_argument("corpus", type=Path, nargs="+", metavar="CORPUS", help=CORPUS_HELP)
    parser.add_argument("--work", type=Path, metavar="DIR", help=work_help)
    Reading.add_to(parser)


def _reading(arguments: argparse.Namespace) -> dict[str, Any]:
    """As Python's keywords."""
    return {KEYWORDS[name]: value for name, value in Reading.given_in(arguments).items()}


def evaluate(arguments: argparse.Namespace) -> None:
    show_messages()
    options, corpus, work = Settings.given_in(arguments), arguments.corpus, arguments.work
    if arguments.model:
        trains = any(
            options[name] != getattr(Settings, name)
            for name in ("from_model", "experiment", "folds", "learning_curve")
        )
        if arguments.test or trains:
            raise EmorecError(
                "--model scores a saved model on CORPUS, so --test, --from, --experiment, --folds and "
                "--learning-curve do not apply"
            )
        options = {name: options[name] for name in FOR_SAVED_MODELS} | {"classes": arguments.classes}
        model = emorec.load(arguments.model, arguments.module)
        results = emorec.evaluate_model(model, corpus, work, **_reading(arguments), **options)
        for problem in results.problems:
            print(f"counted as an error: {problem}", file=sys.stderr)
    elif arguments.classes:
        raise EmorecError("--classes goes with --model. To leave classes out of training, use --label-map.")
    elif work is None:
        raise EmorecError("give --work DIR for the results, or --model FILE to score a saved model")
    else:
        results = emorec.evaluate(corpus, work, test=arguments.test, **_reading(arguments), **options)
    print(results.summary())
    if work:
        print(f"Report: {work / 'exp' / results.title / 'report.html'}")


def train(arguments: argparse.Namespace) -> None:
    from emorec.recognizer.model_file import check_model_path

    show_messages()
    check_model_path(arguments.out)
    options = Settings.given_in(arguments)
    emorec.train(arguments.corpus, arguments.work, **_reading(arguments), **options).save(arguments.out)
    print(f"Wrote {arguments.out}. Next: emorec predict {shlex.quote(str(arguments.out))} AUDIO...")
