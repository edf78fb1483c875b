"""The shipped lists of everyday names."""

from collections import Counter, defaultdict

import pytest

from sortal.errors import InputError
from sortal.tables import fold
from sortal.taxonomy import Taxonomy, index

# Comtrade's "commodities not specified according to kind" names no goods.
UNSPECIFIED = {"99", "9999"}


def shared_names(name, holder):
    holders = defaultdict(set)
    for code, entry in index.entries(name).items():
        for text in entry.texts:
            holders[fold(text)].add(holder(code))
    return {text: sorted(codes) for text, codes in holders.items() if len(codes) > 1}


def hs_codes(*widths):
    return {code for code in Taxonomy.hs().codes.to_pylist() if len(code) in widths} - UNSPECIFIED


def test_hs_codes_exist():
    assert set(index.entries("hs")) - UNSPECIFIED <= hs_codes(2, 4, 6)


def test_every_chapter_and_heading_has_a_portuguese_name():
    assert sorted(hs_codes(2, 4) - {code for code, entry in index.entries("hs").items() if entry.title}) == []


@pytest.mark.parametrize("language", ["en", "pt"])
def test_every_heading_has_eight_names(language):
    names = {(code[:4], name) for code, entry in index.entries("hs").items() for name in entry.names.get(language, [])}
    counts = Counter(heading for heading, _ in names)
    assert {heading: counts[heading] for heading in hs_codes(4) if counts[heading] < 8} == {}


def test_no_name_is_under_two_headings():
    assert shared_names("hs", lambda code: code[:4]) == {}


def test_no_name_is_both_inside_and_outside_the_tariff():
    inside = {fold(text) for entry in index.entries("hs").values() for text in entry.texts}
    assert inside & set(map(fold, Taxonomy.hs().outside())) == set()


def test_descriptions_have_real_codes():
    lines = index.labelled_lines("hs/descriptions.tsv")
    assert {label for _, label in lines} <= hs_codes(4, 6)
    assert len(Taxonomy.hs().descriptions()) == len(set(lines)) > 0


def test_catalogue_codes_exist_and_no_name_is_under_two_classes(shared):
    tree = Taxonomy.read(shared / "purchases/taxonomy.csv")
    assert set(index.entries("catmat")) <= set(tree.codes.to_pylist())
    classes = dict(zip(tree.codes.to_pylist(), tree.codes.take(tree.ancestors_at(2)).to_pylist(), strict=True))
    assert shared_names("catmat", classes.get) == {}


def test_a_malformed_line_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(index, "DATA", tmp_path)
    (tmp_path / "names.txt").write_text("# A comment\nen: pen; ink\nfr: stylo\n")
    with pytest.raises(InputError, match=r"names.txt, line 3"):
        index.loose_names("names.txt")


def test_the_digest_follows_the_data(tmp_path, monkeypatch):
    monkeypatch.setattr(index, "DATA", tmp_path)
    digests = set()
    for text in ("en: pen", "en: pin", "en: pen"):
        (tmp_path / "names.txt").write_text(text)
        digests.add(Taxonomy.data_digest())
    assert len(digests) == 2
