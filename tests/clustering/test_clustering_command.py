import json
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from clustering_items import PORTUGUESE, items, same_grouping
from typer.testing import CliRunner

import sortal
from sortal.cli import app
from sortal.tables import open_table, write_table

TEXTS, KINDS = items()


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


@pytest.fixture
def given(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts = [*TEXTS, "Zebra", ""]
    write_table(pa.table({"id": [f"{row:04}" for row in range(len(texts))], "descrição": texts}), "items.csv")
    return tmp_path / "items.csv"


def test_every_row_comes_back_and_json_lists_the_clusters(given):
    listed = json.loads(run("cluster", given, "-o", "out.parquet", "--json").stdout)
    table = pq.read_table("out.parquet")
    assert table.column_names == ["id", "descrição", "sortal_cluster", "sortal_cluster_name"]
    assert table["id"].equals(open_table(given).read()["id"])
    assert table["sortal_cluster_name"].to_pylist() == [PORTUGUESE[kind] for kind in KINDS] + [None, None]
    assert (listed["rows"], listed["left_out"]) == (182, 2)
    for entry in listed["clusters"]:
        rows = [row for row in table.to_pylist() if row["sortal_cluster"] == entry["cluster"]]
        assert len(rows) == entry["size"] and rows[0]["sortal_cluster_name"] == entry["name"]
        assert set(entry["examples"]) <= {row["descrição"] for row in rows}


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize("with_rows", [False, True])
def test_the_draft_taxonomy_trains_a_model(given, suffix, with_rows):
    run("cluster", given, "-o", f"out.{suffix}", "--taxonomy-out", f"draft.{suffix}")
    rows = [f"out.{suffix}", "--label", "sortal_cluster"] if with_rows else []
    run("train", *rows, "--taxonomy", f"draft.{suffix}", "-o", "model.sortal")
    model = sortal.load("model.sortal")
    assert model.taxonomy.depth == 2
    assert model.classify(PORTUGUESE, min_confidence=0)["sortal_name"].to_pylist() == PORTUGUESE


def test_a_renamed_cluster_keeps_its_items(given):
    run("cluster", given, "-o", "out.csv", "--taxonomy-out", "draft.csv")
    draft = given.with_name("draft.csv")
    draft.write_text(draft.read_text("utf-8").replace(",Martelo,30,", ",Ferramentas,30,"), "utf-8")
    answer = sortal.train(taxonomy=draft).classify(["martelo de unha"], min_confidence=0)
    assert answer["sortal_name"].to_pylist() == ["Ferramentas"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "items.csv"], "also an input"),
        (["-o", "out.csv", "--taxonomy-out", "items.csv"], "also an input"),
        (["-o", "out.csv", "--taxonomy-out", "./out.csv"], "same place"),
        (["-o", "-", "--json"], "same place"),
        (["-o", "out.csv", "--taxonomy-out", "absent/draft.csv"], "no folder"),
        (["-o", "out.csv", "-k", "0"], "number of clusters"),
        (["-o", "out.csv", "--text", "absent"], "no column"),
        (["-o", "out.csv", "--text", "id", "--taxonomy-out", "draft.csv"], "no taxonomy to draft"),
    ],
)
def test_bad_usage_is_refused_and_writes_nothing(given, options, message):
    before = given.read_bytes()
    with pytest.raises(sortal.InputError, match=message):
        run("cluster", given, *options)
    assert list(given.parent.iterdir()) == [given] and given.read_bytes() == before


def test_the_command_runs_as_a_process_with_a_model(given):
    sortal.train(TEXTS, KINDS).save("model.sortal")
    line = [sys.executable, "-m", "sortal", "cluster", given, "-o", "-", "-m", "model.sortal", "-k", "6"]
    done = subprocess.run(line, capture_output=True, encoding="utf-8", check=True)
    assert len(done.stdout.splitlines()) == 183
    assert "Model: model.sortal" in done.stderr and "Clusters: 6." in done.stderr and "Luva cirúrgica" in done.stderr


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_frame_comes_back_as_a_frame(library):
    frame = pytest.importorskip(library).DataFrame({"item": TEXTS, "kind": KINDS})
    result = sortal.cluster(frame, k=6, text="item")
    assert type(result) is type(frame) and same_grouping(list(result["sortal_cluster"]), list(result["kind"]))


def test_a_list_gives_an_arrow_table_and_earlier_results_are_replaced(tmp_path):
    table = sortal.cluster(sortal.cluster(TEXTS, 2), taxonomy_out=tmp_path / "draft.csv")
    assert table.column_names == ["text", "sortal_cluster", "sortal_cluster_name"]
    assert set(table["sortal_cluster"].to_pylist()) == {1, 2, 3, 4, 5, 6}
    assert sortal.Taxonomy.read(tmp_path / "draft.csv").is_leaf.sum() == 6
    assert sortal.cluster([]).num_rows == 0


def test_clustering_keeps_the_results_of_classify(tmp_path):
    coded = sortal.train(TEXTS, KINDS).classify(TEXTS)
    written = sortal.cluster(coded, 6, output=tmp_path / "out.parquet")
    table = pq.read_table(written.output)
    assert table.column_names == [*coded.column_names, "sortal_cluster", "sortal_cluster_name"]
    assert table["sortal_name"].to_pylist() == coded["sortal_name"].to_pylist()
    assert (written.rows, len(written.summary["clusters"])) == (180, 6)


def test_totals_join_no_cluster():
    table = sortal.cluster([*TEXTS, *(f"Total do lote {number}" for number in range(30))])
    assert table["sortal_cluster"].null_count == table["sortal_cluster"][180:].null_count == 30
