"""The tables of egs/cremad/RESULTS.md and egs/nemo/RESULTS.md. The peer needs the opensmile package."""

import dataclasses

import numpy as np
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from corpora import read_mono
from emorec.evaluation.results import FINAL, Scored
from emorec.models import metrics
from results.runs import Outcome, Runs, Table, difference, with_interval

SVR_COSTS = (1e-4, 3e-4, 1e-3)


def _recalls(outcomes: list[Outcome]) -> Table:
    yield "Experiment", "UA (95% interval)", "ECE", *outcomes[0].results.classes
    for results in (outcome.results for outcome in outcomes):
        scored = results.systems[-1].posteriors, results.labels
        cells = f"{metrics.calibration_error(*scored):.3f}", *(f"{r:.0f}" for r in metrics.recalls(*scored))
        yield f"`{results.title}`", with_interval(results, FINAL), *cells


def nemo_recalls(runs: Runs) -> Table:
    return _recalls([runs.recipe("nemo", name) for name in ("svm", "default", "neural")])


def cremad_recalls(runs: Runs) -> Table:
    return _recalls([runs.recipe("cremad", name) for name in ("default", "neural")])


def cremad_votes(runs: Runs) -> Table:
    votes, majority = (runs.recipe("cremad", "views", data).results for data in ("votes", "majority"))
    assert [u.id for u in votes.utterances] == [u.id for u in majority.utterances]
    systems = [
        dataclasses.replace(r.systems[-1], name=n) for n, r in (("majority", majority), (FINAL, votes))
    ]
    both = dataclasses.replace(votes, systems=systems)
    print(*votes.findings, sep="\n")
    yield "Trained on", "UA (95% interval)", "Against the majority", "Cllr"
    yield "The majority", with_interval(both, "majority"), "", f"{both.rows['majority']['cllr']:.3f}"
    gain = difference(both, FINAL, "majority")
    yield "The distribution", with_interval(both, FINAL), gain, f"{both.rows[FINAL]['cllr']:.3f}"


def cremad_intensity(runs: Runs) -> Table:
    apart = dataclasses.replace(runs, work=runs.work / "intensity")  # A folder keeps one kind of model.
    ours = apart.recipe("cremad", "default", flags=["--target=intensity"])
    truth, peers = ours.results.labels, _compare_svr(ours, runs)
    # The peer is given what suits it best on the test clips: its cost, and the stretch that maximises CCC.
    plain = max(peers, key=lambda outputs: np.corrcoef(outputs[:, 0], truth[:, 0])[0, 1])
    stretched = truth.mean() + (plain - plain.mean()) * truth.std() / plain.std()
    neural = apart.recipe("cremad", "neural", flags=["--target=intensity"]).results.systems[-1]
    systems = [Scored("ComParE + SVR", "clip", plain), Scored("The same, stretched", "clip", stretched)]
    systems += [dataclasses.replace(neural, name="`neural`"), ours.results.systems[-1]]
    results = dataclasses.replace(ours.results, systems=systems)
    yield "System", "CCC (95% interval)", "r", "MAE", "`default`'s lead in CCC"
    for name, row in results.rows.items():
        lead = (
            "" if name == FINAL else "{:+.3f} ({:+.3f} to {:+.3f})".format(*results.difference(FINAL, name))
        )
        cells = (
            "{ccc:.3f} ({ccc_low:.3f} to {ccc_high:.3f})".format(**row),
            f"{row['r']:.3f}",
            f"{row['mae']:.2f}",
        )
        yield "`default`" if name == FINAL else name, *cells, lead


def _compare_svr(ours: Outcome, runs: Runs) -> np.ndarray:
    """(costs, test clips, 1) outputs of a linear SVR on ComParE 2016, in our folds."""
    import opensmile

    data, cache = ours.plan.dataset, runs.work / "cremad-compare.npz"
    files = [clip.source.location for clip in data.utterances]
    if not cache.exists():
        smile = opensmile.Smile(opensmile.FeatureSet.ComParE_2016, opensmile.FeatureLevel.Functionals)
        np.savez(cache, **{file: smile(*read_mono(file)).ravel() for file in files})
    with np.load(cache) as known:
        vectors = np.nan_to_num([known[file] for file in files])
    truth, outputs = data.target.truth(data.utterances), np.zeros((len(SVR_COSTS), len(files), 1))
    for fold in ours.plan.folds.tested:
        scaled, scale = StandardScaler().fit(vectors[fold.train]).transform(vectors), StandardScaler()
        gram, goals = scaled @ scaled[fold.train].T, scale.fit_transform(truth[fold.train])[:, 0]
        for cost, own in zip(SVR_COSTS, outputs):
            svr = SVR(kernel="precomputed", C=cost).fit(gram[fold.train], goals)
            own[fold.test] = scale.inverse_transform(svr.predict(gram[fold.test])[:, None])
    places = {clip.id: place for place, clip in enumerate(data.utterances)}
    return outputs[:, [places[clip.id] for clip in ours.results.utterances]]


TABLES = (nemo_recalls, cremad_recalls, cremad_votes, cremad_intensity)
