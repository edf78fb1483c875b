import copy
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest
from cleanlab.classification import CleanLearning
from mapie.classification import SplitConformalClassifier
from scipy.sparse import csr_matrix
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import shop
from sortal import InputError
from sortal.integrations.sklearn import Classifier


def rows(count, seed=0):
    table = shop.rows(count, seed)
    return np.array(table["text"].to_pylist(), object), np.array(table["label"].to_pylist())


X, Y = rows(240)
NEW_X, NEW_Y = rows(200, seed=1)


@pytest.fixture(scope="module")
def fitted():
    return Classifier().fit(X, Y)


def test_probabilities_follow_the_classes_and_add_up(fitted):
    probabilities = fitted.predict_proba(NEW_X)
    assert fitted.classes_.tolist() == sorted(shop.NOUNS)
    assert probabilities.sum(axis=1) == pytest.approx(1) and (probabilities > 0).all()
    assert (fitted.classes_[probabilities.argmax(axis=1)] == fitted.predict(NEW_X)).all()
    assert fitted.score(NEW_X, NEW_Y) > 0.97
    own = fitted.model_.classify(list(NEW_X), min_confidence=0)
    assert probabilities.max(axis=1) == pytest.approx(own["sortal_confidence"].to_numpy(), abs=2e-4)


def test_a_text_that_says_nothing_gets_the_frequencies(fitted):
    assert fitted.predict_proba(["", None, "???"]) == pytest.approx(np.tile(fitted.class_prior_, (3, 1)), abs=1e-6)
    assert fitted.predict_proba([]).shape == (0, len(shop.NOUNS))


@pytest.mark.parametrize(
    "pair", [(10, 2), (True, False), (3.0, -1.0), ("a", "A"), ("01", "1"), ("x", " x "), ("", "b"), ("é", "e\u0301")]
)
def test_labels_come_back_as_given(pair):
    labels = np.array(pair * 4)
    found = Classifier().fit(["green apple", "office chair"] * 4, labels).predict(["apple", "chair"])
    assert found.dtype == labels.dtype and tuple(found) == pair


def test_one_class_is_certain():
    assert Classifier().fit(["apple", "pear"], [7, 7]).predict_proba(["apple", ""]).tolist() == [[1], [1]]


@pytest.mark.parametrize(
    "shaped", [list, tuple, pd.Series, pd.DataFrame, pl.Series, lambda x: x.astype(str), lambda x: x[:, None]]
)
def test_any_column_of_texts_will_do(fitted, shaped):
    assert (fitted.predict_proba(shaped(NEW_X)) == fitted.predict_proba(NEW_X)).all()


def test_bad_input_names_its_cause(fitted):
    for bad, cause in (("apple", "not a str"), (csr_matrix((2, 2)), "vectoriser"), ([["a", "b"]], "2 columns")):
        with pytest.raises(InputError, match=cause):
            fitted.predict(bad)
    with pytest.raises(InputError, match="1 of the 2 rows have no label"):
        Classifier().fit(["apple", "chair"], ["fruit", None])
    with pytest.raises(ValueError, match="inconsistent numbers"):
        Classifier().fit(X, Y[1:])
    with pytest.raises(NotFittedError):
        Classifier().predict(X)


def test_clones_forget_and_copies_remember(fitted):
    fresh = clone(Classifier(taxonomy=shop.TAXONOMY, epochs=2))
    assert is_classifier(fresh) and fresh.epochs == 2 and not hasattr(clone(fitted), "model_")
    for twin in (pickle.loads(pickle.dumps(fitted)), copy.deepcopy(fitted), copy.copy(fitted)):
        assert (twin.predict_proba(NEW_X) == fitted.predict_proba(NEW_X)).all()


def test_with_a_taxonomy_the_classes_are_still_those_of_y():
    coarse = pd.Series([label[:4] for label in Y], dtype="category")
    found = Classifier(taxonomy=shop.TAXONOMY).fit(X, coarse, groups=np.arange(len(X)) % 9)
    assert found.predict(["fuji apple", "other fruit", "chair"]).tolist() == ["0101", "0101", "0202"]
    assert found.predict_proba(["staplers"]).sum() == pytest.approx(1)


def test_in_a_pipeline_under_grid_search():
    frame = pd.DataFrame({"item": X, "price": 1.0})
    pipeline = make_pipeline(FunctionTransformer(lambda table: table[["item"]]), Classifier())
    search = GridSearchCV(pipeline, {"classifier__epochs": [1, 3]}, cv=2, scoring="neg_log_loss", error_score="raise")
    assert search.fit(frame, Y).best_score_ > -0.4
    assert (search.predict(pd.DataFrame({"item": NEW_X})) == NEW_Y).mean() > 0.97


def test_cross_val_predict():
    probabilities = cross_val_predict(Classifier(), list(X), Y, cv=3, method="predict_proba")
    assert (np.unique(Y)[probabilities.argmax(axis=1)] == Y).mean() > 0.95


def test_cleanlab_finds_planted_errors():
    texts, truths = rows(600)
    labels = np.unique(truths, return_inverse=True)[1]
    planted = np.arange(len(labels)) % 20 == 0
    labels[planted] = (labels[planted] + 3) % len(shop.NOUNS)
    learner = CleanLearning(Classifier(), cv_n_folds=3, seed=0, find_label_issues_kwargs={"n_jobs": 1})
    flagged = learner.fit(texts, labels).get_label_issues()["is_label_issue"].to_numpy()
    assert planted[flagged].mean() > 0.7 and flagged[planted].mean() > 0.7
    assert (np.unique(truths)[learner.predict(NEW_X)] == NEW_Y).mean() > 0.97


def test_mapie_sets_cover_real_texts(shared):
    table = pq.read_table(shared / "banking77/train.parquet").to_pandas().sample(3500, random_state=0)
    learn, calibrate, test = table[:1500], table[1500:2500], table[2500:]
    sets = SplitConformalClassifier(Classifier(), confidence_level=0.9, prefit=False)
    sets.fit(learn[["text"]], learn["label"]).conformalize(calibrate[["text"]], calibrate["label"])
    members = sets.predict_set(test[["text"]])[1][:, :, 0]
    covered = members[np.arange(len(test)), np.searchsorted(np.unique(learn["label"]), test["label"])]
    assert covered.mean() == pytest.approx(0.9, abs=0.04) and members.sum(axis=1).mean() < 4


def test_the_guide_runs():
    page = (Path(__file__).parents[2] / "docs/scikit-learn.md").read_text(encoding="utf-8")
    names = {"texts": X, "labels": Y}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert names["probabilities"].shape == (len(X), len(shop.NOUNS)) and len(names["members"])
