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
KEPT_ASIDE = {"cremad": lambda actor: int(actor) % 3 == 0, "nemo": lambda name: name in ("SM0", "TP0", "WR0")}
SHARED_CLASSES = ROOT / "egs" / "ravdess" / "conf" / "shared_with_emodb.csv"


def headline(runs: Runs) -> Table:
    yield "Experiment", "Corpus", "UA (95% interval)", "WA", "Cllr", "ECE", "UA, speakers kept aside"
    for experiment in EXPERIMENTS[1:]:
        for corpus, title in (CORPORA | {"cremad": "CREMA-D", "nemo": "nEMO"}).items():
            results = runs.recipe(corpus, experiment).results
            accuracies = with_interval(results, FINAL), percent(results, FINAL, "wa")
            calibration = f"{results.rows[FINAL]['cllr']:.2f}", _ece(results)
            yield f"`{experiment}`", title, *accuracies, *calibration, _kept_aside(corpus, results)


def _kept_aside(corpus: str, results: Results) -> str:
    if corpus not in KEPT_ASIDE:
        return ""
    rows = [KEPT_ASIDE[corpus](clip.speaker) for clip in results.utterances]
    return f"{metrics.unweighted_accuracy(results.systems[-1].posteriors[rows], results.labels[rows]):.1f}"


def by_speaker(runs: Runs) -> Table:
    yield "UA of `default`", "Each clip alone", "Normalised by speaker"
    for corpus, title in CORPORA.items():
        recipe = runs.recipe(corpus, "default", speaker_norm=True)
        names = FINAL, recipe.experiment.final + SPEAKER_NORM_SUFFIX
        yield title, *(percent(recipe.results, name) for name in names)


def ablation(runs: Runs) -> Table:
    studies = [runs.recipe(corpus, "study_views").results for corpus in CORPORA]
    yield "System", *(cell for title in CORPORA.values() for cell in (title, "Against `fused`"))
    for name in studies[0].rows:
        if name != FINAL and not name.startswith("plain_"):
            cells = [f"`{name}`"]
            for results in studies:
                cells += [
                    percent(results, name),
                    "" if name == "fused" else difference(results, name, "fused"),
                ]
            yield cells


def robustness(runs: Runs) -> Table:
    yield "Experiment", "Corpus", "Test clips", "UA", "Change", "Same label, %", "Unfamiliar, %"
    for experiment, corpora, count in (("default", CORPORA, len(ALTERATIONS)), ("neural", ["emodb"], 3)):
        for corpus in corpora:
            recipe = runs.recipe(corpus, experiment)
            for name, (ua, same, unlike) in measure(recipe, list(ALTERATIONS)[:count]).items():
                figures = f"{ua:.1f} {ua - recipe.results.rows[FINAL]['ua']:+.1f} {same:.1f} {unlike:.0f}"
                yield f"`{experiment}`", CORPORA[corpus], name, *figures.split()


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


TABLES = (headline, by_speaker, ablation, robustness, cross_corpus, emodb_recalls, ravdess_recalls)
