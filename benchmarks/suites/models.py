"""Every model through every interface, on a corpus and on ten times that. Features are ready beforehand."""

import logging
import shutil
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from hmmlearn.hmm import GMMHMM
from sklearn.linear_model import RidgeClassifier
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import scale
from sklearn.svm import SVC

import corpora
import emorec
from emorec.systems import catalogue
from emorec.systems.mixtures import EM_PASSES
from harness import EMOREC, ROOT, call, command, least, seconds

COLUMNS = ["model, components", "clips", "Python: 1 fit", "peer", "its time", "peer / Python"]
COLUMNS += ["command: 4 fits", "steps 4 and 5: 8 fits", "recipe, 6 to 8"]
CORPUS_CLIPS = 120
PASSES = 2 * EM_PASSES  # Growing by splitting takes the arithmetic of this many passes at the full size.


def mixture(frames: list[np.ndarray], size: int, passes: int = PASSES) -> GaussianMixture:
    options = {"covariance_type": "diag", "init_params": "random_from_data", "tol": 0, "max_iter": passes}
    return GaussianMixture(size, reg_covar=1e-3, random_state=0, **options).fit(np.vstack(frames))


def by_class(clips: list[np.ndarray], labels: np.ndarray) -> list[list[np.ndarray]]:
    return [[x for x, y in zip(clips, labels) if y == label] for label in np.unique(labels)]


def ubm(clips, labels, components) -> None:
    gmm = mixture(clips, components)
    for _ in range(2):  # One pass for the statistics, and one to score.
        gmm.predict_proba(np.vstack(clips))


def supervectors(clips, labels, components) -> None:
    gmm = mixture(clips[:: max(len(clips) // 320, 1)], components, 4)  # As few clips and passes as ours has.
    for _ in range(2):
        vectors = scale([(gmm.predict_proba(x).T @ x).ravel() for x in clips])
    RidgeClassifier().fit(vectors, labels).predict(vectors)


def class_gmms(clips, labels, components) -> None:
    for frames in by_class(clips, labels):
        mixture(frames, components).score_samples(np.vstack(clips))


def mmi_products(clips, labels, components) -> None:
    """No peer has MMI. This is the two dense products of each class in each of its 11 passes."""
    powers, weights = np.ones((512, 79), "f4"), np.ones((79, components), "f4")
    for _ in range(11 * len(set(labels)) * sum(map(len, clips)) // 512):
        (powers @ weights).T @ powers


def class_hmms(clips, labels, components) -> None:
    for frames in by_class(clips, labels):
        hmm = GMMHMM(3, n_mix=components, covariance_type="diag", n_iter=1)
        hmm.fit(np.vstack(frames), list(map(len, frames)))


PEERS = {
    "gmm_ubm": ("scikit-learn", ubm),
    "isv": ("scikit-learn, UBM alone", ubm),
    "ml": ("scikit-learn", class_gmms),
    "mmi": ("matrix products alone", mmi_products),
    "hmm": ("hmmlearn, one pass alone", class_hmms),
    "svm": (
        "scikit-learn",
        lambda x, y: SVC(kernel="linear", C=1 / x.shape[1]).fit(scale(x), y).predict(scale(x)),
    ),
    "ridge": (
        "scikit-learn",
        lambda x, y: RidgeClassifier(x.shape[1] / 2).fit(scale(x), y).predict(scale(x)),
    ),
    "supervector": ("scikit-learn", supervectors),
}


def rows(scratch: Path) -> Iterator[list[str]]:
    warnings.simplefilter("ignore")
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    everything = corpora.perturbed(corpora.ravdess()[::11][:CORPUS_CLIPS], scratch / "wav", 10 * CORPUS_CLIPS)
    names = {"frames": "mfcc_dd", "vector": "turn_level"}
    for count in (CORPUS_CLIPS, 10 * CORPUS_CLIPS):
        clips, work = everything[:count], scratch / str(count)
        table = corpora.write_table(scratch / "table.csv", clips, {"Actor_01", "Actor_02"})
        inputs = {
            kind: emorec.FeatureExtractor(name).transform([c[0] for c in clips])
            for kind, name in names.items()
        }
        labels = np.array([clip[2] for clip in clips])
        for model, options in _cases():
            system = f'features = "{names[model.takes]}", model = "{model.name}"'
            system += "".join(f", {key} = {value}" for key, value in options.items())
            experiment = corpora.write_experiment(scratch / "one.toml", system)
            python = _in_python(model.name, options, inputs[model.takes], labels)
            title = ", ".join([f"`{model.name}`", *map(str, options.values())])
            yield [title, str(count), *python, *_as_commands(table, experiment, work)]


def _cases() -> Iterator[tuple[type, dict[str, int]]]:
    """Each model at its default size, and a small GMM, for which work per frame outweighs the products."""
    models = catalogue.models()
    for _, model in sorted(models.items()):
        if model.takes in ("frames", "vector"):
            yield model, {"components": model.components} if model.takes == "frames" else {}
    yield models["ml"], {"components": 16}


def _in_python(name, options, x, labels) -> list[str]:
    peer, theirs = PEERS[name]
    classifier = emorec.EmotionClassifier(name, options, calibrate=False)
    classifier.fit(x[::4], labels[::4]).predict(x[:1])  # Loads the kernels.
    ours, others = least(
        3 if isinstance(x, np.ndarray) else 1,
        lambda: call(lambda: classifier.fit(x, labels).predict(x)),
        lambda: call(lambda: theirs(x, labels, **options)),
    )
    return [seconds(ours), peer, seconds(others), f"{others / ours:.1f}"]


def _as_commands(table: Path, experiment: Path, work: Path) -> list[str]:
    options = ["--experiment", experiment, "--nj", 1]
    recipe = [ROOT / "run.sh", "--corpus", table, "--work", work, *options]
    command(*recipe, "--stop-stage", 3)
    shutil.rmtree(work / "exp/one/only", ignore_errors=True)
    train = command(EMOREC, "train", table, "--work", work, "--out", work / "model.h5", *options).cpu
    shutil.rmtree(work / "exp/one/only")
    command(*recipe, "--stop-stage", 3)
    paths = [experiment, work / "exp/feats/all", work / "exp/one"]
    steps = sum(
        command(ROOT / f"steps/train_{what}.py", "--nj=1", *paths).cpu for what in ("background", "models")
    )
    return [seconds(train), seconds(steps), seconds(command(*recipe, "--stage", 6).cpu)]
