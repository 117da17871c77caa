"""The tables of docs/accuracy.md, and each corpus's recalls."""

import emorec
from emorec.config.experiment import SPEAKER_NORM_SUFFIX
from emorec.evaluation.results import FINAL, Results
from emorec.models import metrics
from harness import ROOT
from results.robustness import ALTERATIONS, measure
from results.runs import Runs, Table, difference, percent, with_interval

CORPORA = {"emodb": "EmoDB", "ravdess": "RAVDESS"}
EXPERIMENTS = ("svm", "default", "neural")
SHARED_CLASSES = ROOT / "egs" / "ravdess" / "conf" / "shared_with_emodb.csv"


def headline(runs: Runs) -> Table:
    yield "Experiment", "Corpus", "UA (95% interval)", "WA", "Cllr", "ECE", "UA, normalised by speaker"
    for experiment in EXPERIMENTS:
        for corpus, title in CORPORA.items():
            recipe = runs.recipe(corpus, experiment, speaker_norm=True)
            results, normalised = recipe.results, recipe.experiment.final + SPEAKER_NORM_SUFFIX
            accuracies = with_interval(results, FINAL), percent(results, FINAL, "wa")
            calibration = f"{results.rows[FINAL]['cllr']:.2f}", _ece(results)
            yield f"`{experiment}`", title, *accuracies, *calibration, percent(results, normalised)


def ablation(runs: Runs) -> Table:
    studies = [
        runs.recipe("emodb", "study_views").results,
        runs.recipe("ravdess", "study_views", "development").results,
    ]
    yield "System", "EmoDB", "Against `fused`", "Cllr", "RAVDESS, 16 actors", "Against `fused`", "Cllr"
    for name in studies[0].rows:
        if name != FINAL and not name.startswith("plain_"):
            cells = [f"`{name}`"]
            for results in studies:
                change = "" if name == "fused" else difference(results, name, "fused")
                cells += [percent(results, name), change, f"{results.rows[name]['cllr']:.2f}"]
            yield cells


def robustness(runs: Runs) -> Table:
    yield "Experiment", "Corpus", "Test clips", "UA", "Change", "Same label, %", "Unfamiliar, %"
    for experiment, names in (("default", list(ALTERATIONS)), ("neural", list(ALTERATIONS)[:2])):
        for corpus, title in CORPORA.items():
            recipe = runs.recipe(corpus, experiment)
            for name, (ua, same, unlike) in measure(recipe, names).items():
                figures = f"{ua:.1f} {ua - recipe.results.rows[FINAL]['ua']:+.1f} {same:.1f} {unlike:.0f}"
                yield f"`{experiment}`", title, name, *figures.split()


def cross_corpus(runs: Runs) -> Table:
    data = {corpus: runs.recipe(corpus, "svm").data_dir for corpus in CORPORA}
    yield "Trained on", "Tested on", *(cell for name in EXPERIMENTS for cell in (f"`{name}`", "ECE"))
    for train, test in (("emodb", "ravdess"), ("ravdess", "emodb")):
        options = {
            "test": data[test],
            "label_map": SHARED_CLASSES,
            "nj": runs.jobs,
            "distinct_speakers": True,
        }
        work = runs.work / f"{train}-to-{test}"
        outcomes = (emorec.evaluate(data[train], work, experiment=name, **options) for name in EXPERIMENTS)
        cells = (cell for results in outcomes for cell in (with_interval(results, FINAL), _ece(results)))
        yield CORPORA[train], CORPORA[test], *cells


def _ece(results: Results) -> str:
    return f"{metrics.calibration_error(results.systems[-1].posteriors, results.labels):.3f}"


def emodb_recalls(runs: Runs) -> Table:
    return _recalls(runs, "emodb")


def ravdess_recalls(runs: Runs) -> Table:
    return _recalls(runs, "ravdess")


def _recalls(runs: Runs, corpus: str) -> Table:
    outcomes = [runs.recipe(corpus, experiment).results for experiment in EXPERIMENTS]
    yield "Recall, %", *outcomes[0].classes
    for results in outcomes:
        recalls = metrics.recalls(results.systems[-1].posteriors, results.labels)
        yield f"`{results.title}`", *(f"{recall:.0f}" for recall in recalls)


TABLES = (headline, ablation, robustness, cross_corpus, emodb_recalls, ravdess_recalls)
