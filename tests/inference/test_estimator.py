"""scikit-learn's tools, on arrays, texts and paths."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fewshot
from check_gpu.stand_ins import TOPICS
from fewshot import FewShotClassifier
from tests.support import ROOT, coloured_classes
from tests.text.made_up import labelled

Y = np.repeat([10, -1, 2], 6)
X = np.random.default_rng(0).normal(size=(18, 3)) + 9 * np.eye(3).repeat(6, 0)
TEXTS, NAMES = map(list, zip(*labelled(TOPICS[:2], 6), strict=True))


def test_labels_keep_their_type_and_the_columns_follow_the_classes():
    fitted = FewShotClassifier().fit(X, Y)
    assert is_classifier(fitted) and fitted.classes_.tolist() == [-1, 2, 10]
    assert fitted.predict(X).tolist() == fitted.predict(pd.DataFrame(X)).tolist() == Y.tolist()
    assert fitted.predict_proba(X).sum(1) == pytest.approx(1) and fitted.predict_proba(X)[0].argmax() == 2
    assert not hasattr(clone(fitted), "classes_") and clone(fitted).get_params() == fitted.get_params()


def test_a_search_over_a_pipeline_of_arrays_can_be_pickled():
    grid = {"fewshotclassifier__method": ["prototypes", "logistic"]}
    search = GridSearchCV(make_pipeline(StandardScaler(), FewShotClassifier()), grid, cv=2, error_score="raise")
    assert search.fit(X, Y).best_score_ == 1
    assert pickle.loads(pickle.dumps(search)).predict_proba(X) == pytest.approx(search.predict_proba(X))


def test_texts_as_they_are_and_as_a_sparse_matrix():
    on_text = FewShotClassifier("prototypes", ROOT / "tests/runs/inputs/encoder", settings=["backbone.pooling=mean"])
    for estimator in (on_text, make_pipeline(TfidfVectorizer(), FewShotClassifier("prototypes"))):
        assert cross_val_score(estimator, pd.Series(TEXTS), NAMES, cv=2, error_score="raise").mean() > 0.8
    expected = on_text.fit(TEXTS, NAMES).predict_proba(TEXTS)
    assert pickle.loads(pickle.dumps(on_text)).predict_proba(TEXTS) == pytest.approx(expected)


@pytest.mark.parametrize("kind", [str, lambda path: path])
def test_paths_of_images(kind):
    paths = sorted(coloured_classes("photos", ["cat", "007"], 4).glob("*/*"))
    estimator = FewShotClassifier("prototypes", settings=["backbone=pixels", "dataset.image_size=4"])
    labels = [path.parent.name for path in paths]
    assert cross_val_score(estimator, [*map(kind, paths)], labels, cv=2, error_score="raise").tolist() == [1, 1]


@pytest.mark.parametrize(
    ("inputs", "labels", "told"),
    [(X, Y[1:], "one label for each"), (X, [None, *Y[1:]], "number 0 of y is missing"), (X * np.nan, Y, "finite")],
)
def test_a_mistake(inputs, labels, told):
    with pytest.raises(fewshot.UsageError, match=told):
        FewShotClassifier().fit(inputs, labels)
