import numpy as np
import pyarrow as pa
import pytest
from gensim.models import KeyedVectors

import sortal
from sortal.baselines import sgd, trials
from sortal.baselines.confident import cleanlab_findings
from sortal.baselines.embedding import EmbeddedVocabulary, Matcher, embedding
from sortal.baselines.fast_text import FastText
from sortal.baselines.methods import METHODS, methods_for
from sortal.baselines.names import nearest_name
from sortal.baselines.reading import CompareOptions, read_splits
from sortal.baselines.terms import singular, terms_of
from sortal.baselines.text import cleaned
from sortal.baselines.vectors import read_vectors
from sortal.errors import InputError
from sortal.taxonomy import Taxonomy

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def names_of(job):
    return [method.name for method in METHODS[job] if method.name != "sortal-encoder"]


def coded(task, predict, *texts):
    return [task.tree.codes[node].as_py() if node >= 0 else None for node in predict(pa.array(texts))]


@pytest.fixture
def glove(tmp_path):
    """Each class has an axis, which its name and one other word lie near."""
    axes = {"apple": 0, "gala": 0, "cheese": 1, "brie": 1, "hammer": 2, "mallet": 2, "wrench": 3, "spanner": 3}
    rows = {word: np.eye(5)[axis] + 0.01 * place for place, (word, axis) in enumerate(axes.items())}
    rows |= {"fresh": np.eye(5)[4], "bride": np.eye(5)[2]}
    path = tmp_path / "glove.txt"
    path.write_text("".join(f"{word} {' '.join(map(str, row))}\n" for word, row in rows.items()))
    return path


@pytest.mark.parametrize("name", names_of("labels"))
def test_every_classifier_learns(name, goods, tree, run_method):
    splits = read_splits([goods(), goods(40, 1)], CompareOptions(taxonomy=tree))
    _, figures = run_method(splits, name, **({"ngrams": 1, "epochs": 50} if name == "fasttext" else {}))
    assert [level["accuracy"] for level in figures["levels"]] == [1, 1]


def test_the_search_tries_every_option_of_sgd(goods, tree):
    splits = read_splits([goods()], CompareOptions(taxonomy=tree, catalogue=goods(8, 2)))
    tried = list(trials.search(methods_for(splits.test.task, ["sgd-hinge"])[-1], splits.validation))[1:]
    assert {trial["setting"]["penalty"] for trial in tried} == {"l1", "l2", "elasticnet"}
    assert all(any(trial["setting"][option] for trial in tried) for option in ("position", "group_first", "catalogue"))
    assert {trial["score"] for trial in tried} == {1}


def test_sgd_learns_sorted_rows_in_chunks(goods, monkeypatch):
    monkeypatch.setattr(sgd, "_CHUNK", 30)
    texts, labels = goods().sort_by("label").to_pydict().values()
    assert sgd.Sgd().fit(texts, np.array(labels)).predict(texts).tolist() == labels


def test_weighting_by_position_tells_the_product_from_its_use():
    texts, labels = ["cable red for printer", "printer blue with cable"] * 10, np.array([0, 1] * 10)
    assert sgd.Sgd(position=True).fit(texts, labels).predict(["cable printer", "printer cable"]).tolist() == [0, 1]


def test_group_first_keeps_to_the_likeliest_group():
    texts, labels = ["bolt"] * 130, np.repeat([0, 1, 2, 3], [40, 30, 30, 30])
    flat, grouped = (sgd.Sgd("logistic", rate=0.02, groups=groups) for groups in (None, np.array([0, 1, 1, 1])))
    assert flat.fit(texts, labels).predict(["bolt"]) == 0
    assert grouped.fit(texts, labels).predict(["bolt"]) != 0


def test_fasttext_in_steps_and_with_its_own_marks_in_a_text(goods, tmp_path):
    texts, labels = goods().to_pydict().values()
    texts[0] += "\n__label__9"
    model = FastText("hs", ngrams=1, epochs=50)
    model.fit_file(model.write(texts, labels, tmp_path / "rows.txt"))
    assert model.predict_cleaned(cleaned(texts)).tolist() == labels
    assert len(model.model_.labels) == 4
    assert model.size() > 4 * 100 * len(model.model_.words)


@pytest.mark.parametrize("name", names_of("no-labels"))
def test_every_method_without_labels_matches_the_names(name, goods, tree, run_method):
    splits = read_splits([goods()], CompareOptions("no-labels", tree))
    setting = {"names": "subheadings"} if name == "hdp" else {}
    assert run_method(splits, name, **setting)[1]["accuracy"] > 0.9


def test_headings_subheadings_and_plurals(goods):
    names = ["Papéis", "Canetas", "Para impressão", "Para embrulho", "Azuis"]
    tree = Taxonomy.from_rows(["F", "T", "F1", "F2", "T1"], [None, None, "F", "F", "T"], names)
    task = read_splits([goods().filter(np.arange(200) % 4 < 3)], CompareOptions("no-labels", tree)).test.task
    expected = {"headings": ["F", "T"], "subheadings": ["F2", None], "merged": ["F2", "T1"]}
    for kind, codes in expected.items():
        assert coded(task, nearest_name(task, "tfidf", kind), "papel de embrulho", "caneta") == codes
    assert coded(task, nearest_name(task, "tfidf", plurals=False), "caneta") == [None]


def test_terms():
    plurals = "bons baloes capitaes animais papeis lencois barris moveles flores casas lapis gas arvores"
    singulars = "bom balao capitao animal papel lencol barril movel flor casa lapis gas arvore"
    assert " ".join(map(singular, plurals.split())) == singulars
    assert terms_of("Caixa de LUVAS 100 un", plurals=True) == ["luva"]


@pytest.mark.parametrize("names", ["as written", "rewritten", "widened"])
def test_word_vectors_match_words_that_no_name_has(names, goods, tree, glove):
    task = read_splits([goods()], CompareOptions("no-labels", tree, vectors=glove)).test.task
    assert coded(task, embedding(task, names), "fresh brie", "the mallet", "zzz", "") == ["F2", "T1", None, None]


def test_spelling_is_chosen_for_each_class(goods, tree, glove):
    rows = pa.concat_tables([goods(), pa.table({"text": ["bride"] * 2, "label": ["T1"] * 2})])
    task = read_splits([rows], CompareOptions("no-labels", tree, vectors=glove)).test.task
    # "brid" is one edit from "brie", a cheese, and from "bride", which lies near "hammer".
    assert coded(task, embedding(task), "brid gala cheese", "brid gala hammer") == ["F2", "T1"]
    assert coded(task, embedding(task, spelling=False), "spaner") == [None]


def test_a_word_like_every_class_has_no_weight(goods, tree, glove):
    vocabulary = EmbeddedVocabulary(read_splits([goods()], CompareOptions("no-labels", tree, vectors=glove)).test.task)
    brie, gala = vocabulary.vectors(["brie", "gala"])
    scores = [Matcher(vocabulary, np.array(t), 0.9, 0, False).scores(["brie"]) for t in ([brie] * 2, [brie, gala])]
    assert np.allclose(np.vstack(scores), [[0, 0], [np.log(2), 0]])


@pytest.mark.parametrize("name", ["vectors.vec", "vectors.bin", "vectors.bin.gz"])
def test_word2vec_files(name, glove, tmp_path):
    plain = read_vectors(glove)
    KeyedVectors.save_word2vec_format(plain, str(tmp_path / name), binary=".bin" in name)
    assert np.allclose(read_vectors(tmp_path / name)["brie"], plain["brie"])


@pytest.mark.parametrize("content", [None, "", "text,label\nred apple,F1\n", "word\nother\n"])
def test_other_files_are_not_vectors(content, tmp_path):
    if content is not None:
        (tmp_path / "vectors.txt").write_text(content)
    with pytest.raises(InputError, match="GloVe or word2vec"):
        read_vectors(tmp_path / "vectors.txt")


@pytest.mark.parametrize("name", names_of("audit"))
def test_every_auditor_finds_and_repairs_planted_errors(name, goods, tree, run_method):
    _, figures = run_method(read_splits([goods(400)], CompareOptions("audit", tree, plant=0.05)), name)
    assert figures["recall"] > 0.8
    assert figures["precision"] > (0.15 if name == "one-class-svm" else 0.8)
    assert figures["roc_auc"] > 0.9
    assert figures["errors_after"] < figures["errors_before"] / 2


def test_outliers_are_relabelled_by_rules_before_vectors(goods, tree, run_method):
    splits = read_splits([goods()], CompareOptions("audit", tree, rules={"keyword": ["apple"], "code": ["T2"]}))
    findings, _ = run_method(splits, "one-class-svm")
    apples = findings.flagged & (splits.test.column("truth") == tree.node("F1"))
    assert set(findings.repaired[apples]) == {tree.node("T2")}


def test_cleanlab_takes_any_labels_and_a_class_of_one(goods):
    texts, labels = goods().to_pydict().values()
    findings = cleanlab_findings([*texts, "odd"], ["T2", *labels[1:], "alone"])
    assert (findings.flagged[0], findings.repaired[0], findings.scores[:-1].argmax()) == (True, "F1", 0)


@pytest.mark.parametrize("name", names_of("cluster"))
def test_every_clustering_finds_the_classes(name, run_method):
    kinds, draw = [letter * 5 for letter in "bcdfghjklmnpqrtvwxyz"] * 12, np.random.default_rng(0)
    texts = [f"{kind} a{kind}{draw.choice(list('aeiou'))} o{kind}{draw.choice(list('aeiou'))}" for kind in kinds]
    _, figures = run_method(read_splits([{"text": texts, "label": kinds}], CompareOptions("cluster")), name)
    assert 15 <= figures["clusters"] <= 20
    assert figures["ami"] > 0.7


def test_sortal_scores_as_in_evaluate(goods, tree, run_method):
    train, test = goods(), goods(60, 1)
    test = test.set_column(1, "label", pa.array(["F", "T2", "F1", "F1", *test["label"][4:].to_pylist()]))
    _, figures = run_method(read_splits([train, test], CompareOptions(taxonomy=tree)), "sortal")
    evaluated = sortal.train(train, taxonomy=tree).evaluate(test)["levels"]
    for ours, theirs in zip(figures["levels"], evaluated, strict=True):
        assert ours == pytest.approx({key: theirs[key] for key in ours})
    assert figures["accuracy"] == pytest.approx(56 / 59)


def test_rules_bind_every_method(goods, tree, run_method):
    splits = read_splits([goods()], CompareOptions(taxonomy=tree, rules={"keyword": ["apple"], "code": ["T2"]}))
    apples = splits.test.column("truth") == tree.node("F1")
    for name in ("sortal", "svm"):
        assert set(run_method(splits, name)[0][apples, 1]) == {tree.node("T2")}


@pytest.mark.slow
def test_an_encoder_supplies_word_vectors_and_a_second_row(goods, tree, run_method):
    pytest.importorskip("sentence_transformers")
    unseen = pa.table({"text": ["mozzarella", "apples", "hammers"], "label": ["F2", "F1", "T1"]})
    splits = read_splits(
        [goods(), unseen], CompareOptions("no-labels", tree, encoder="sentence-transformers/all-MiniLM-L6-v2")
    )
    assert run_method(splits, "embedding", min_count=0, similar=0.15)[1]["accuracy"] == 1
    assert run_method(splits, "sortal-encoder")[1]["accuracy"] == 1
