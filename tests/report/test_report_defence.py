"""What lets a report be defended: where it came from, who coded it, and its margins."""

import hashlib
import sqlite3

import numpy as np
import pyarrow as pa
import pytest
from spending_example import NODES, Report, town, tree_file

import sortal
from sortal.tables import write_table

LEAVES = ["MP00001", "M6515", "M8920"]


def miscoded(count, seed=0):
    """Skewed amounts. A fifth of the gloves are coded as bread, and a twentieth of all rows have no code."""
    chance = np.random.default_rng(seed)
    truth = chance.choice(LEAVES, count)
    codes = np.where((truth == "M6515") & (chance.random(count) < 0.2), "M8920", truth)
    table = {
        "text": [f"item {at}" for at in range(count)],
        "amount": chance.lognormal(3, 2, count).round(2),
        "truth": truth,
    }
    return pa.table(table | {"sortal_code": pa.array(codes, mask=chance.random(count) < 0.05)})


def checked(table, size, **options):
    drawn = sortal.sample(table, size, **options)
    return drawn.drop_columns("sortal_checked").append_column("sortal_checked", drawn["truth"])


def true_totals(table):
    amounts, truth = table["amount"].to_numpy(), np.array(table["truth"].to_pylist())
    totals = {code: amounts[truth == code].sum() for code in LEAVES}
    return totals | {"M6505": totals["MP00001"], "M65": totals["MP00001"] + totals["M6515"], "M89": totals["M8920"]}


def estimates(table, sample, tree):
    lines = sortal.report(table, taxonomy=tree, checked=sample).totals.to_pylist()
    return {
        line["code"]: [line[f"subtree_{name}"] for name in ("low", "estimate", "high")]
        for line in lines
        if line["code"]
    }


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    return sortal.Taxonomy.read(tree_file(tmp_path_factory.mktemp("tree")))


def test_the_page_names_its_inputs_by_digest_and_its_options(tmp_path):
    sortal.train(taxonomy=tree_file(tmp_path)).save(tmp_path / "tiny.sortal")
    text = Report(tmp_path, town(), "-m", tmp_path / "tiny.sortal", "--by", "buyer", "--keep-cancelled").text
    for name in ("items.parquet", "tiny.sortal"):
        assert name in text and hashlib.sha256((tmp_path / name).read_bytes()).hexdigest() in text
    assert "sortal report --amount awarded_value --text text --by buyer --keep-cancelled --language en" in text
    assert f"by Sortal {sortal.__version__}" in text and str(tmp_path) not in text
    assert "No margin of error is known" in text and "<code>--checked</code>" in text


def test_the_page_names_a_database_and_its_query(tmp_path):
    query = sortal.Query(f"sqlite:///{tmp_path}/shop.db", "SELECT 'X' AS sortal_code, 5 AS amount WHERE 1 < 2")
    sqlite3.connect(tmp_path / "shop.db").close()
    page = sortal.report(query).html
    assert "shop.db <code>SELECT" in page and "1 &lt; 2" in page


def test_money_is_given_by_who_coded_it():
    table = {
        "sortal_code": ["X"] * 6 + [None],
        "sortal_status": ["coded", "rule", "coded", "coded", "rule", "coded", "unsure"],
        "sortal_decided": [None, None, "llm", "learnt", "person", "bulk", "person"],
        "amount": [1, 2, 4, 8, 16, 32, 64],
    }
    report = sortal.report(table)
    by_coder = {coder: part["amount"] for coder, part in report.summary["coded_by"].items()}
    assert by_coder == {"model": 1, "rule": 2, "llm": 4, "learnt": 8, "person": 16, "bulk": 32}
    assert "A language model</td>" in report.html


def test_checking_every_row_gives_the_true_totals_with_no_margin(tree):
    table = miscoded(60)
    found = estimates(table, checked(table, 60, amount="amount"), tree)
    assert found == {code: pytest.approx([total] * 3, abs=0.01) for code, total in true_totals(table).items()}


@pytest.mark.parametrize("amount", ["amount", None], ids=["by value", "plain"])
def test_intervals_cover_the_true_totals(tree, amount):
    table = miscoded(2000)
    truth = np.array([true_totals(table)[code] for code in NODES])
    samples = (checked(table, 200, amount=amount, seed=seed) for seed in range(40))
    found = (estimates(table, sample, tree) for sample in samples)
    low, estimate, high = np.array([[one[code] for code in NODES] for one in found]).T
    assert ((truth >= low.T) & (truth <= high.T)).mean() >= 0.95
    if amount:
        assert estimate.mean(axis=1) == pytest.approx(truth, rel=0.02) and np.median((high - low).T / truth) < 0.25


def test_only_the_levels_that_were_checked_get_an_estimate(tree):
    table = miscoded(300)
    tops = pa.array(["M89" if code == "M8920" else "M65" for code in table["truth"].to_pylist()])
    found = estimates(table, checked(table.set_column(2, "truth", tops), 100, amount="amount"), tree)
    assert [code for code, bounds in found.items() if bounds[1] is not None] == ["M65", "M89"]


def test_a_sample_from_elsewhere_is_found_by_its_texts_or_refused(tree):
    table = miscoded(300)
    sample = checked(table, 100)
    bare = sample.select(["text", "truth"]).rename_columns(["text", "label"])
    assert estimates(table, bare, tree) == estimates(table, sample, tree)
    assert "not drawn by value, so" in sortal.report(table, taxonomy=tree, checked=bare).html.partition("<script")[0]
    for other in (table.take(np.arange(300)[::-1]), table[:50]):
        with pytest.raises(sortal.InputError, match="from this very table"):
            estimates(other, sample, tree)


def test_the_page_shows_each_corrected_total(visit, tree, tmp_path):
    table = miscoded(500)
    write_table(sample := checked(table, 100, amount="amount"), tmp_path / "check.csv")
    report = Report(tmp_path, table, "--taxonomy", tree_file(tmp_path), "--checked", tmp_path / "check.csv")
    tab, (low, estimate, high) = visit(report.page.as_uri()), estimates(table, sample, tree)["M65"]
    assert f"{estimate:,.0f}\n{low:,.0f} to {high:,.0f}" in tab.texts("#nodes td")
    assert "100 checked rows" in tab.text("#margin") and "check.csv" in tab.text("#provenance")
    assert tab.clipped() == []
