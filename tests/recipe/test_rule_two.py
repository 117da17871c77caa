"""Nothing that is fitted sees its test fold. The systems come from the library's own list of models."""

import dataclasses

import numpy as np
import pytest
import soundfile

import emorec
from emorec.data.lists import read_list, score_table
from emorec.io import hdf5
from emorec.io.audio.demo import synthesise_clip
from emorec.recipe.outcome import exported
from emorec.recognizer.recognizer import Recognizer
from recipes import plan_of, write_every_system, write_table

NEXT_CLASS = {"angry": "neutral", "neutral": "sad", "sad": "angry"}


@dataclasses.dataclass
class Run:
    experiment: str
    rows: list
    results: object
    plan: object


def evaluated(rows, experiment, work):
    """In a folder of its own, so that equal results cannot come from the cache."""
    rows = [row | {"split": "test" if row["speaker"] == "v3" else "train"} for row in rows]
    results = emorec.evaluate(write_table(work / "corpus.csv", rows), work, experiment=experiment, nj=1)
    return Run(experiment, rows, results, plan_of(work, experiment))


@pytest.fixture(scope="module", params=["every system", "default"])
def run(request, rows, tmp_path_factory):
    work = tmp_path_factory.mktemp("rule_two")
    return evaluated(
        rows, "default" if request.param == "default" else write_every_system(work / "all.toml"), work
    )


def moved(run, rows, work):
    """By protocol, whether the posterior of the first test clip differs for each system."""
    first = run.results.utterances[0].source.location
    rows = [
        old if old["file"] == first or old["split"] == "train" else new for old, new in zip(run.rows, rows)
    ]
    other = evaluated(rows, run.experiment, work).results
    index = [u.source.location for u in other.utterances].index(first)
    changes = {}
    for ours, theirs in zip(run.results.systems, other.systems, strict=True):
        differs = not np.allclose(ours.posteriors[0], theirs.posteriors[index], rtol=0, atol=1e-5)
        changes.setdefault(ours.protocol, {})[ours.name] = differs
    return changes


def test_other_labels_in_the_test_fold_move_only_the_optimistic_system(run, tmp_path):
    changes = moved(run, [row | {"emotion": NEXT_CLASS[row["emotion"]]} for row in run.rows], tmp_path)
    assert not any((changes["clip"] | changes.get("speaker_norm", {})).values()), changes
    assert all(changes.get("optimistic", {}).values())


def test_other_audio_in_the_test_fold_moves_no_system_that_scores_clips_alone(run, tmp_path):
    rows = [row | {"file": str(tmp_path / f"{number}.wav")} for number, row in enumerate(run.rows)]
    for number, row in enumerate(rows):
        soundfile.write(row["file"], synthesise_clip(9, "happy", number, seconds=1), 16000)
    changes = moved(run, rows, tmp_path)
    assert not any(changes["clip"].values()), changes
    assert all(changes.get("speaker_norm", {}).values())


def test_no_file_behind_a_score_was_trained_on_its_clip(run):
    """Follows each table of scores back through the files that it was made from."""
    calls = run.plan.calls

    def trained_on(path):
        call = calls.get(path)
        if call is None or call.step not in ("train_model", "score_list", "pick_candidate"):
            return set()
        own = set(read_list(call.arguments[-1]).ids) if call.step == "train_model" else set()
        return own.union(*(trained_on(earlier) for earlier in call.inputs if earlier.suffix == ".h5"))

    scored = [call for call in calls.values() if call.step == "score_list"]
    leaking = {
        call.output.relative_to(run.plan.exp).parts[0]
        for call in scored
        if trained_on(call.output) & set(score_table(call.output))
    }
    assert all(trained_on(call.output) for call in scored)
    assert leaking == {s.name for s in run.plan.experiment.systems} & {"peeking"}
    assert not any(read_list(call.arguments[-1]).labels for call in scored)


def test_every_score_that_trains_a_later_model_is_a_held_out_one(run):
    (fold,) = run.plan.folds.tested
    learning = [call for call in run.plan.calls.values() if call.step in ("train_model", "calibrate_scores")]
    tables = {path for call in learning for path in call.inputs if path.suffix == ".csv"}
    assert {path.name for path in tables} == {"held_out.csv"}
    for path in tables:
        assert sorted(score_table(path)) == run.plan.dataset.ids(fold.train)


def test_a_saved_model_gives_the_posteriors_of_the_recipe(run, tmp_path):
    hdf5.save(tmp_path / "model.h5", exported(run.plan, run.plan.folds.tested[0]))
    recognizer = emorec.load(tmp_path / "model.h5")
    assert isinstance(recognizer, Recognizer)
    rows = [recognizer.predict(u.source.location)[0] for u in run.results.utterances]
    ours = [list(row.probabilities.values()) for row in rows]
    np.testing.assert_allclose(ours, run.results.systems[-1].posteriors, atol=1e-4)


def test_one_arbitrary_label_per_speaker_scores_near_chance(tmp_path):
    rng, rows = np.random.default_rng(0), []
    for voice, label in enumerate(rng.permutation(["x", "y"] * 20)):
        for take in range(4):
            soundfile.write(
                tmp_path / f"{voice}_{take}.wav", synthesise_clip(voice, "neutral", take, 1), 16000
            )
            rows.append({"file": f"{voice}_{take}.wav", "speaker": voice, "emotion": label})
    final = emorec.evaluate(write_table(tmp_path / "corpus.csv", rows), experiment="svm", nj=1).rows["final"]
    assert final["ua_low"] < 50
    assert final["ua"] < 65
    assert final["cllr"] > 0.9
