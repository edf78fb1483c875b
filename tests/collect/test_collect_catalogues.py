import csv
import gzip
import json

import pyarrow.parquet as pq
import pytest
from collect_records import PEN

from sortal import collect
from sortal.errors import InputError
from sortal.taxonomy import Taxonomy


def parents(rows):
    return {row["code"]: row["parent"] for row in rows}


def test_catmat_gives_the_whole_tree_and_its_items(server, fetch, tmp_path):
    server.largest = 10
    rows = fetch("catmat")
    assert parents(rows) == {
        **{"M75": None, "M7510": "M75", "MP00099": "M7510"},
        **{"M89": None, "M8920": "M89", "MPAAAAE": "M8920", "MP12345": "M8920"},
    }
    assert rows[0]["name"] == "ESCRITÓRIO"
    items = pq.read_table(tmp_path / "out-items.parquet").to_pylist()
    assert [item["code"] for item in items] == ["116", *map(str, range(200, 224))]
    assert items[0] == {"code": "116", "text": PEN, "label": "MP00099", "name": "CANETA ESFEROGRÁFICA"}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out-items.parquet", "out.parquet"]


def test_catser_skips_absent_levels(fetch):
    expected = {"SG871": None, "SC8715": "SG871", "SS116": "SC8715", "SG853": None, "SS3557": "SG853", "SS15377": None}
    assert parents(fetch("catser")) == expected


def test_bulk_catalogues_match_the_api(server, fetch):
    server.publish("catalogo_cnbs/catmat.csv", server.world.materials)
    server.publish("catalogo_cnbs/catser.csv", server.world.services)
    assert fetch("catser", bulk=True) == fetch("catser")
    assert fetch("catmat", bulk=True) == [row for row in fetch("catmat") if row["code"] != "MP12345"]


def test_the_trees_merge_and_hold_every_label(fetch, tmp_path):
    files = [tmp_path / name for name in ("catmat.csv", "catser.xlsx", "items.csv")]
    collect.catmat(files[0], files[2], options=fetch.options)
    collect.catser(files[1], options=fetch.options)
    labels = {row["label"] for row in fetch("federal", catalogue=files[2])} - {None}
    assert labels == {"MP00099", "SS116", "SS3557"}
    assert labels < set(Taxonomy.read(files[:2]).codes.to_pylist())


def test_ncm_nests_by_prefix_without_dots_or_markup(fetch):
    rows = fetch("ncm")
    assert parents(rows) == {"01": None, "0101": "01", "01012": "0101", "01012900": "01012"}
    assert rows[1]["name"] == "Equus"
    examples = Taxonomy.read(fetch.output).examples().to_pylist()
    assert any("Cavalos" in example["text"] for example in examples if example["node"] == 3)


def test_the_real_ncm(server, fetch, shared):
    server.world.ncm = json.loads(gzip.decompress((shared / "official/ncm.json.gz").read_bytes()))
    rows = fetch("ncm")
    assert len(rows) == 15_144
    assert sum(len(row["code"]) == 8 for row in rows) == 10_507
    assert not [row for row in rows if "<i>" in row["name"] or row["name"].startswith("-")]


def test_the_real_catser_gives_the_known_codes(server, fetch, shared):
    with (shared / "official/catser.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.reader(file, delimiter=";"))[6:]
    names = ["codigoGrupo", "nomeGrupo", "codigoClasse", "nomeClasse", "codigoServico", "nomeServico"]
    server.world.services[:] = [dict(zip(names, row[1:7], strict=True)) for row in rows]
    known = parents(Taxonomy.read(shared / "purchases/taxonomy.csv").to_table().to_pylist())
    assert parents(fetch("catser")) == {code: parent for code, parent in known.items() if code.startswith("S")}


def test_an_empty_catalogue_is_an_error(server, fetch):
    server.world.services.clear()
    with pytest.raises(collect.CollectError, match="Nothing came of CATSER"):
        fetch("catser")


def test_the_tree_and_the_items_need_two_names(fetch):
    with pytest.raises(InputError, match="cannot both go"):
        fetch("catmat", catalogue=fetch.output)
