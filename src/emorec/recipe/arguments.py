"""The arguments that the steps of stages 1 to 8 share."""

import argparse
import contextlib
from collections.abc import Iterator
from pathlib import Path

from emorec.config.experiment import read_experiment
from emorec.io.console import friendly_errors
from emorec.io.progress import show_messages
from emorec.jobs.dispatch import Jobs
from emorec.recipe import previous
from emorec.recipe.plan import Plan
from emorec.recipe.settings import Settings
from emorec.recipe.stages import read_plan

HELP = {
    "data": "a Kaldi data directory with utt2emo",
    "experiment": "a .toml file, or its name in conf/",
    "feats": "the folder of the corpus's features, such as exp/feats/all",
    "exp": "the experiment's folder, such as exp/default",
}


def stage_parser(description: str | None, paths: str, options: str = "") -> argparse.ArgumentParser:
    """`paths` are keys of HELP, and `options` fields of `Settings`; `jobs` stands for all that run jobs."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    options = options.replace("jobs", "nj cmd shards") + " conf speaker_norm" * ("experiment" in paths)
    Settings.add_to(parser, only=options.split())
    if "cmd" in options:
        parser.add_argument(
            "--submit-from", type=Path, default=Path(), metavar="DIR", help="where --cmd starts"
        )
    for name in paths.split():
        parser.add_argument(
            name, type=str if name == "experiment" else lambda x: Path(x).resolve(), help=HELP[name]
        )
    show_messages()
    return parser


def jobs_of(args: argparse.Namespace) -> Jobs:
    return Settings(nj=args.nj, cmd=args.cmd, shards=args.shards).jobs(args.submit_from)


@contextlib.contextmanager
def planned(args: argparse.Namespace) -> Iterator[Plan]:
    with friendly_errors(), previous.retired_on_failure(args.exp):
        experiment = read_experiment(
            args.experiment, Settings(conf=args.conf).conf_folders, args.speaker_norm
        )
        yield read_plan(experiment, args.feats, args.exp)
