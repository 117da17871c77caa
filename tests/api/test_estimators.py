import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import emorec
from emorec.systems import catalogue
from recipes import SMALL_GMMS


def columns(rows):
    return ([row[name] for row in rows] for name in ("file", "emotion", "speaker"))


def test_estimators_work_in_a_pipeline_and_a_grid_search(rows):
    files, emotions, speakers = columns(rows)
    pipeline = make_pipeline(emorec.FeatureExtractor(), emorec.EmotionClassifier())
    grid = {"emotionclassifier__options": [{"cost": 1}, {"cost": 4}]}
    search = GridSearchCV(pipeline, grid, cv=LeaveOneGroupOut()).fit(files, emotions, groups=speakers)
    assert search.best_score_ > 0.6
    assert set(search.predict(files)) == set(emotions)


def test_an_estimator_gives_the_numbers_of_the_recipe(rows, table):
    files, emotions, speakers = columns(rows)
    frames = emorec.FeatureExtractor("rasta_d").transform(files)
    options = {"components": 4, "passes": 2, "rank": 2}
    ours = emorec.EmotionClassifier("isv", options).fit(frames, emotions, speakers).predict_proba(frames[:3])
    model = emorec.train(table, experiment=SMALL_GMMS, nj=1).model
    features = [{model.systems[1].inputs.features[0]: x} for x in frames[:3]]
    np.testing.assert_allclose(ours, model.posteriors(features, "isv"), atol=1e-3)


def test_a_frame_model_refuses_vectors():
    with pytest.raises(emorec.EmorecError, match=r"clip 0: ml takes a finite \(frames, dimensions\)"):
        emorec.EmotionClassifier("ml").fit(np.ones((6, 3)), [0, 1] * 3)


@pytest.mark.parametrize("calibrate", [False, pytest.param(True, marks=pytest.mark.full)])
@pytest.mark.parametrize(
    "model",
    [name for name, cls in catalogue.models().items() if cls.takes == "vector" and not hasattr(cls, "knows")],
)
def test_a_vector_model_passes_the_checks_of_scikit_learn(model, calibrate):
    classifier = emorec.EmotionClassifier(model, calibrate=calibrate)
    estimator_checks.check_estimator(classifier, on_skip=None)
    estimator_checks.check_dataframe_column_names_consistency("EmotionClassifier", classifier)


@pytest.mark.parametrize(
    "check",
    [
        "estimator_cloneable",
        "estimator_repr",
        "valid_tag_types",
        "mixin_order",
        "no_attributes_set_in_init",
        "parameters_default_constructible",
        "do_not_raise_errors_in_init_or_set_params",
        "get_params_invariance",
        "set_params",
    ],
)
def test_the_extractor_passes_the_checks_that_need_no_audio(check):
    getattr(estimator_checks, f"check_{check}")("FeatureExtractor", emorec.FeatureExtractor())


def test_a_pipeline_carries_column_names_and_refuses_another_order(rows):
    table = pd.DataFrame(rows).iloc[::-2]
    pipeline = make_pipeline(emorec.FeatureExtractor("course"), emorec.EmotionClassifier("ridge"))
    pipeline.set_output(transform="pandas").fit(table[["file"]], table["emotion"])
    vectors = pipeline[0].transform(table["file"])
    assert list(vectors.index) == list(table.index)
    assert list(vectors) == list(pipeline[1].feature_names_in_) == list(pipeline[0].get_feature_names_out())
    np.testing.assert_array_equal(vectors.iloc[1], emorec.extract(table["file"].iloc[1], features="course"))
    assert pipeline[1].score(vectors, table["emotion"]) > 0.8
    with pytest.raises(ValueError, match="same order"):
        pipeline[1].predict(vectors.iloc[:, ::-1])


def test_the_extractor_takes_one_column_of_a_table(rows):
    table, extractor = pd.DataFrame(rows[:2]), emorec.FeatureExtractor("course")
    expected = extractor.transform(list(table["file"]))
    for column in ("file", ["file"]):
        np.testing.assert_array_equal(
            make_column_transformer((extractor, column)).fit_transform(table), expected
        )
    with pytest.raises(emorec.EmorecError, match="one column of clips"):
        extractor.transform(table)
    with pytest.raises(emorec.EmorecError, match="this is one path"):
        extractor.transform(rows[0]["file"])


def test_frames_pass_through_a_pandas_pipeline_and_their_columns_are_checked(rows):
    table = pd.DataFrame(rows).iloc[::2]
    classifier = emorec.EmotionClassifier("ml", {"components": 2}, calibrate=False)
    pipeline = make_pipeline(emorec.FeatureExtractor("mfcc"), classifier).set_output(transform="pandas")
    expected = pipeline.fit(table["file"], table["emotion"]).predict_proba(table["file"])
    names = pipeline[0].get_feature_names_out()
    frames = [pd.DataFrame(x, columns=names) for x in pipeline[0].transform(table["file"])]
    with pytest.raises(ValueError, match="has 12 features"):
        classifier.predict([np.ones((9, 12))])
    np.testing.assert_allclose(
        classifier.fit(frames, table["emotion"]).predict_proba(frames), expected, atol=1e-4
    )
    with pytest.raises(ValueError, match="same order"):
        classifier.predict([frames[0], frames[1].iloc[:, ::-1]])
