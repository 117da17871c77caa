"""The report's verdict, groups, features and learning curve, and the page in a browser."""

import os

import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support, recall_score

import emorec
from calls import browser_page
from emorec.evaluation.report import write_report
from emorec.evaluation.results import Results, Scored
from emorec.evaluation.shortcuts import Shortcut
from emorec.evaluation.verdict import verdict
from emorec.io.audio import Source
from emorec.io.corpus import Utterance, read_corpus, write_corpus
from emorec.systems.targets import Classes
from recipes import read_rows, write_table

MARKUP = '"><img src=x onerror=alert(1)>'


def made_up(classes=3, speakers=10, right=0.8, file="/absent.wav", protocol="folds", **more):
    """Each speaker has a clip of each class. An error takes the next class."""
    names, rng = tuple(f"{MARKUP}{n:02}" for n in range(classes)), np.random.default_rng(0)
    clips = [
        Utterance(
            f"{s}-{c}",
            Source(str(file), 0.2, 0.9),
            names[c],
            f"{MARKUP}{s}",
            "fm"[s % 2],
            groups=(("age", str(20 + s % 40)), (MARKUP, str(s % 3))),
        )
        for s, c in np.ndindex(speakers, classes)
    ]
    decisions = (np.arange(len(clips)) + (rng.random(len(clips)) > right)) % classes
    posteriors = 0.9 * np.eye(classes)[decisions] + 0.1 / classes
    return Results(MARKUP, protocol, Classes(names), clips, [Scored("final", "clip", posteriors)], (), **more)


def test_the_verdict_tells_a_good_model_from_a_guess_and_names_what_is_wrong():
    good = " ".join(verdict(made_up(right=1, shortcuts=[Shortcut("level", 35, 33.3, False)])))
    assert "gets 100 of 100" in good and "it beats chance" in good and "No shortcut" in good
    assert "takes no class" in good
    leaky = made_up(
        2, right=0.5, protocol="folds, speaker-dependent", shortcuts=[Shortcut("level", 90, 50, True)]
    )
    bad = " ".join(verdict(leaky))
    assert (
        "not shown to beat chance" in bad and "heard the test speakers" in bad and "from level alone" in bad
    )
    assert f"{MARKUP}00 for {MARKUP}01" in bad


def test_groups_match_scikit_learn_and_many_numbers_become_ranges():
    results = made_up(speakers=80)
    groups = {(group.column, group.value): group for group in results.groups}
    assert [value for column, value in groups if column == "age"] == [
        "20 to 29",
        "30 to 39",
        "40 to 49",
        "50 to 59",
    ]
    women = np.array([clip.gender == "f" for clip in results.utterances])
    decisions, female = results.systems[0].posteriors.argmax(axis=1), groups["sex", "female"]
    expected = 100 * recall_score(results.labels[women], decisions[women], average="macro")
    assert (female.measure, female.clips, female.speakers) == (pytest.approx(expected, abs=0.01), 120, 40)
    assert female.low < female.measure < female.high


def test_a_tables_other_columns_outlast_the_data_directory(rows, tmp_path):
    more = [
        row | {"Room": ["Hall: 1", "lab"][n % 2], "words": f"text {n}", "take": "1"}
        for n, row in enumerate(rows)
    ]
    clips = read_corpus(write_table(tmp_path / "clips.csv", more))
    assert {clip.groups for clip in clips} == {(("room", "hall: 1"),), (("room", "lab"),)}
    write_corpus(clips, tmp_path / "data")
    assert [clip.groups for clip in read_corpus(tmp_path / "data")] == [clip.groups for clip in clips]


@pytest.fixture(scope="module")
def by_corpus(rows, tmp_path_factory):
    work = tmp_path_factory.mktemp("by_corpus")
    table = write_table(
        work / "clips.csv", [row | {"corpus": "ab"[int(row["speaker"][1]) % 2]} for row in rows]
    )
    return work / "exp/svm", emorec.evaluate(table, work, experiment="svm", folds="corpus", nj=1)


def test_a_corpus_is_left_out_whole_and_gets_a_row(by_corpus):
    folder, results = by_corpus
    corpora = {clip.id: clip.corpus for clip in results.utterances}
    for row in read_rows(folder / "folds.csv"):
        assert (corpora[row["utt"]] == row["fold"]) == (row["role"] == "test")
    assert [(row["column"], row["value"]) for row in read_rows(folder / "groups.csv")] == [
        ("corpus", "a"),
        ("corpus", "b"),
    ]
    assert "leave one corpus out" in results.summary() and "UA on b: " in results.summary()


def test_one_corpus_cannot_be_left_out(table, tmp_path):
    with pytest.raises(emorec.EmorecError, match="--folds corpus needs 2"):
        emorec.evaluate(table, tmp_path, experiment="svm", folds="corpus", nj=1)


def test_a_relevant_feature_is_the_column_that_it_names(by_corpus):
    _, results = by_corpus
    extractor = emorec.FeatureExtractor("turn_level")
    vectors = extractor.transform([clip.source.location for clip in results.utterances])
    names = [f"turn_level: {name}" for name in extractor.get_feature_names_out()]
    assert len(results.relevant) == 15
    for name, feature, with_output, with_label in results.relevant:
        column, place = vectors[:, names.index(feature)], results.classes.index(name)
        expected = np.corrcoef([column, results.systems[-1].posteriors[:, place], results.labels == place])[0]
        np.testing.assert_allclose([with_output, with_label], expected[1:], atol=2e-3)


def test_a_learning_curve_trains_on_parts_of_each_training_side(rows, tmp_path):
    many = [row | {"speaker": f"{row['speaker']}{row['file'][-5]}"} for row in rows]
    options = {"experiment": "svm", "nj": 1, "learning_curve": True}
    emorec.evaluate(write_table(tmp_path / "clips.csv", many), tmp_path, **options)
    curve = read_rows(tmp_path / "exp/svm/learning_curve.csv")
    assert [(row["fewer"], float(row["clips"])) for row in curve] == [
        ("speakers", 9),
        ("speakers", 18),
        ("clips", 9),
        ("clips", 16),
    ]
    whole = {tuple(row.values()) for row in read_rows(tmp_path / "exp/svm/folds.csv")}
    for folder in (folders := list(tmp_path.glob("exp/svm-*"))):
        part = {tuple(row.values()) for row in read_rows(folder / "folds.csv")}
        assert {row for row in whole if row[2] == "test"} < part < whole
    assert len(folders) == 4


@pytest.mark.full
@pytest.mark.parametrize(("classes", "speakers", "embed"), [(2, 1000, False), (30, 10, True)])
def test_the_page_fits_a_phone_plays_its_errors_and_keeps_text_as_text(
    classes, speakers, embed, rows, tmp_path
):
    os.link(rows[0]["file"], file := tmp_path / "a #clip?%20.wav")
    results = made_up(classes, speakers, file=file)
    (tmp_path / "exp").mkdir()
    write_report(results, report := tmp_path / "exp/report.html", embed)
    assert ("base64" in report.read_text()) == embed
    if embed:
        file.unlink()
    with browser_page("--autoplay-policy=no-user-gesture-required") as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.set_viewport_size({"width": 360, "height": 740})
        page.goto(report.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert (page.locator("img").count(), page.locator("h1").inner_text()) == (0, MARKUP)
        page.evaluate("(window.audio = document.querySelector('audio')).play()")
        page.wait_for_function(f"audio.paused && audio.currentTime > {0.6 if embed else 0.85}")
        assert all(url.startswith(("file:", "data:")) for url in requests)
        shown = (
            page.locator("section:has-text('Confusions of the final') tr").nth(1).inner_text().split()[-3:]
        )
    precision, recall, f1, _ = precision_recall_fscore_support(
        results.labels, results.systems[0].posteriors.argmax(axis=1), average=None
    )
    np.testing.assert_allclose(
        np.array(shown, float), [100 * x[0] for x in (recall, precision, f1)], atol=0.06
    )
