"""Whole experiments on EmoDB, from audio to results, against nkululeko's ComParE and SVM."""

import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import mkdtemp

import corpora
from harness import COMPARISON, EMOREC, ROOT, command, compared, least, peer_python

COLUMNS = COMPARISON
NKULULEKO = """
[EXP]
root = {scratch}/nkululeko/
name = emodb
[DATA]
databases = ['emodb']
emodb = {table}
emodb.type = csv
emodb.absolute_path = True
emodb.split_strategy = random
target = emotion
[FEATS]
type = ['os']
set = ComParE_2016
scale = standard
[MODEL]
type = svm
kernel = linear
logo = 10
n_jobs = 1
"""


def rows(scratch: Path) -> Iterator[list[str]]:
    table = corpora.write_table(scratch / "emodb.csv", corpora.emodb())
    recipe = [ROOT / "egs/emodb/run.sh", "--corpus", Path(os.environ["EMOREC_CORPORA"], "emodb")]
    evaluate = [EMOREC, "evaluate", table]

    def peer() -> float:
        work = Path(mkdtemp(dir=scratch))
        (work / "peer.ini").write_text(NKULULEKO.format(scratch=work, table=table))
        return command(
            peer_python("nkululeko"), "-m", "nkululeko.nkululeko", "--config", work / "peer.ini"
        ).cpu

    def ours(words: list, experiment: str, first_use: bool = False) -> float:
        kernels = mkdtemp(dir=scratch) if first_use else str(scratch / "kernels")
        options = ["--work", mkdtemp(dir=scratch), "--experiment", experiment, "--nj", 1]
        return command(*words, *options, NUMBA_CACHE_DIR=kernels).cpu

    jobs = {
        "`svm` by `emorec evaluate`, first use: its kernels compile": lambda: ours(evaluate, "svm", True),
        "`svm` by `emorec evaluate`": lambda: ours(evaluate, "svm"),
        "`svm` by `run.sh`": lambda: ours(recipe, "svm"),
        "`default` by `run.sh`, with its inner folds": lambda: ours(recipe, "default"),
    }
    ours(recipe, "svm")  # Compiles most kernels, and the first round does the rest.
    theirs, *times = least(2, peer, *jobs.values())
    for job, time in zip(jobs, times):
        yield compared(job, time, "nkululeko", theirs)
