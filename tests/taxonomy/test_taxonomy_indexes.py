"""The shipped lists of everyday names."""

from collections import Counter, defaultdict

import pytest

from sortal.errors import InputError
from sortal.tables import fold
from sortal.taxonomy import Taxonomy
from sortal.taxonomy.schemes import index

# Comtrade's "commodities not specified according to kind" names no goods.
UNSPECIFIED = {"99", "9999"}

# The headings that offices, hospitals, schools, building sites, garages, kitchens and online shops buy from.
BUSY = """
0201 0202 0203 0207 0210 0304 0401 0402 0403 0406 0602 0603 0709 0713 0805 0810 0901 0902 0910 1006 1209 1211 1601
1602 1604 1701 1704 1806 1901 1902 1904 1905 2005 2007 2008 2009 2103 2104 2105 2106 2201 2202 2204 2208 2309 2505
2517 2523 2710 2711 2715 2804 3002 3004 3005 3006 3105 3208 3209 3213 3214 3215 3301 3303 3304 3305 3306 3307 3401
3402 3403 3405 3406 3407 3506 3808 3814 3821 3822 3824 3916 3917 3918 3919 3920 3921 3922 3923 3924 3925 3926 4009
4010 4011 4014 4015 4016 4201 4202 4203 4407 4409 4411 4412 4418 4419 4420 4421 4602 4802 4811 4817 4818 4819 4820
4821 4823 4901 4911 5208 5407 5603 5607 5608 5703 5806 6103 6104 6105 6106 6107 6108 6109 6110 6111 6112 6114 6115
6116 6117 6201 6202 6203 6204 6205 6206 6210 6211 6212 6214 6217 6301 6302 6303 6304 6306 6307 6401 6402 6403 6404
6406 6505 6506 6601 6702 6704 6802 6804 6805 6810 6907 6910 6911 6912 6913 7007 7009 7010 7013 7017 7018 7113 7116
7117 7210 7214 7216 7306 7307 7308 7310 7312 7314 7315 7317 7318 7320 7321 7323 7324 7326 7412 7610 7615 7616 8201
8202 8203 8204 8205 8206 8207 8208 8210 8211 8212 8213 8214 8215 8301 8302 8305 8306 8308 8310 8311 8409 8412 8413
8414 8415 8418 8419 8421 8422 8423 8424 8425 8431 8432 8433 8438 8443 8450 8452 8465 8466 8467 8470 8471 8472 8473
8474 8479 8481 8482 8483 8484 8501 8502 8504 8505 8506 8507 8508 8509 8510 8511 8512 8513 8515 8516 8517 8518 8523
8525 8526 8528 8529 8531 8532 8533 8536 8537 8538 8539 8541 8542 8543 8544 8703 8704 8708 8711 8714 8716 9004 9017
9018 9019 9021 9022 9023 9025 9026 9027 9030 9031 9032 9102 9105 9113 9206 9209 9401 9402 9403 9404 9405 9503 9504
9505 9506 9507 9603 9608 9609 9610 9611 9615 9617 9619 9620
"""


def shared_names(name, holder):
    holders = defaultdict(set)
    for code, entry in index.entries(name).items():
        for text in entry.texts:
            holders[fold(text)].add(holder(code))
    return {text: sorted(codes) for text, codes in holders.items() if len(codes) > 1}


def hs_codes(*widths):
    return {code for code in Taxonomy.hs().codes.to_pylist() if len(code) in widths} - UNSPECIFIED


def name_counts(language):
    names = {(code[:4], name) for code, entry in index.entries("hs").items() for name in entry.names.get(language, [])}
    return Counter(heading for heading, _ in names)


def test_hs_codes_exist():
    assert set(index.entries("hs")) - UNSPECIFIED <= hs_codes(2, 4, 6)


def test_every_chapter_and_heading_has_a_portuguese_name():
    assert sorted(hs_codes(2, 4) - {code for code, entry in index.entries("hs").items() if entry.title}) == []


@pytest.mark.parametrize("language", ["en", "pt"])
def test_every_heading_has_eight_names(language):
    counts = name_counts(language)
    assert {heading: counts[heading] for heading in hs_codes(4) if counts[heading] < 8} == {}


@pytest.mark.parametrize("language", ["en", "pt"])
def test_busy_headings_have_fifty_names_half_in_each_language(language):
    counts = name_counts(language)
    assert {heading: counts[heading] for heading in BUSY.split() if counts[heading] < 25} == {}


def test_no_name_is_under_two_headings():
    assert shared_names("hs", lambda code: code[:4]) == {}


def test_no_name_is_both_inside_and_outside_the_tariff():
    inside = {fold(text) for entry in index.entries("hs").values() for text in entry.texts}
    assert inside & set(map(fold, Taxonomy.hs().outside())) == set()


def test_descriptions_have_real_codes():
    lines = index.labelled_lines("hs/descriptions.tsv")
    assert {label for _, label in lines} <= hs_codes(4, 6) | {index.NO_CODE}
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


def test_any_number_of_files_add_to_a_chapter(tmp_path, monkeypatch):
    monkeypatch.setattr(index, "DATA", tmp_path)
    (tmp_path / "toys/shops").mkdir(parents=True)
    files = {"95.txt": "[9503] Brinquedos\nen: kite", "95-b.txt": "[9503]\nen: top", "shops/95.txt": "[9503]\npt: pipa"}
    for name, text in files.items():
        (tmp_path / "toys" / name).write_text(text)
    entry = index.entries("toys")["9503"]
    assert (entry.title, sorted(entry.texts)) == ("Brinquedos", ["kite", "pipa", "top"])


def test_the_digest_follows_the_data(tmp_path, monkeypatch):
    monkeypatch.setattr(index, "DATA", tmp_path)
    digests = set()
    for text in ("en: pen", "en: pin", "en: pen"):
        (tmp_path / "names.txt").write_text(text)
        digests.add(Taxonomy.data_digest())
    assert len(digests) == 2
