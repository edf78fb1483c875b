"""The items of one OCDS contracting process, each once, at the latest stage it reached: tender, award or contract."""

import math
import re
from collections import defaultdict
from datetime import date
from decimal import Decimal
from typing import Any

import pyarrow as pa

from sortal.errors import InputError
from sortal.tables.documents import ITEM_COLUMNS
from sortal.tables.names import fold

Json = dict[str, Any]

SCHEMA = pa.schema(
    ITEM_COLUMNS | dict.fromkeys(("currency", "stage", "scheme", "buyer_id", "ocid", "item"), pa.string())
)

# The fields that are read. None marks a plain value, and a list marks a list of objects, which arrives here as a
# dictionary by id.
_MONEY = dict.fromkeys(("amount", "currency"))
_PARTY = dict.fromkeys(("id", "name"))
_ITEM = dict.fromkeys(("id", "description", "quantity")) | {
    "classification": dict.fromkeys(("scheme", "id", "description")),
    "unit": {"id": None, "name": None, "value": _MONEY},
    "totalValue": _MONEY,
}
_SECTION = dict.fromkeys(("id", "title", "status")) | {"items": [_ITEM], "value": _MONEY}
FIELDS = {
    "date": None,
    "buyer": _PARTY,
    "parties": [_PARTY | {"roles": None}],
    "tender": _SECTION | {"procuringEntity": _PARTY, "tenderPeriod": {"startDate": None}},
    "awards": [_SECTION | {"date": None, "suppliers": [_PARTY]}],
    "contracts": [_SECTION | {"dateSigned": None, "awardID": None, "period": {"startDate": None}}],
}

# The statuses under which nothing is bought, and the words for them that `report` sets aside.
_NOT_BOUGHT = {"cancelled": "cancelled", "withdrawn": "cancelled", "unsuccessful": "failed"}


def item_rows(ocid: str, process: Json) -> list[Json]:
    """The rows of a process, given as its merged releases."""
    try:
        rows = _latest_rows(process)
    except ValueError as error:
        raise InputError(f"The OCDS process {ocid} cannot be read: {error}. Correct or remove it.") from error
    buyer, published = _buyer(process), _day(process.get("date"))
    shared = {"ocid": ocid, "buyer": _text(buyer, "name") or _text(buyer, "id"), "buyer_id": _text(buyer, "id")}
    return [
        row | shared | {"description": row["description"] or row["title"], "date": row["date"] or published}
        for row in rows
    ]


def _latest_rows(process: Json) -> list[Json]:
    tender, awards, contracts = process.get("tender") or {}, _list(process, "awards"), _list(process, "contracts")
    by_award = defaultdict(list)
    for contract in contracts:
        by_award[_text(contract, "awardID")].append(contract)
    awarded, unlinked = [], []
    for award in awards:
        if own := by_award.pop(_text(award, "id"), None):
            awarded += _superseded(_rows(award, "award"), _contract_rows(own, award))
        else:
            unlinked += _rows(award, "award")
    # Contracts that name no known award are matched against the awards that no contract names.
    awarded += _superseded(unlinked, [row for own in by_award.values() for row in _contract_rows(own, {})])
    tendered = _rows(tender, "tender")
    unitemised = [award for award in awards if _stands(award) and not award.get("items")]
    if not any(map(_stands, awarded)) and (unitemised or tender.get("status") == "active") and tendered:
        return _with_awards(tendered, unitemised) if unitemised else tendered
    rows = _superseded(tendered, awarded, keeps_price=False)
    if awarded and not unitemised:  # An estimate must not be added to the awards as if it had been spent.
        return [row | {"status": "not awarded", "amount": None} if row["stage"] == "tender" else row for row in rows]
    return rows


def _contract_rows(contracts: list[Json], award: Json) -> list[Json]:
    rows = [row for contract in contracts for row in _rows(contract, "contract")]
    if not any(map(_stands, contracts)):
        return rows or _rows(award | {"status": "cancelled"}, "award")
    return [row | {"supplier": _suppliers(award)} for row in rows if _stands(row)]


def _with_awards(tendered: list[Json], awards: list[Json]) -> list[Json]:
    """A tender's items, where its awards list none. The awards' value can be placed only if there is one item."""
    values = [value for award in awards if (value := _number(award, "value", "amount")) is not None]
    if len(tendered) > 1 or not values:
        return tendered
    suppliers = "; ".join(dict.fromkeys(filter(None, map(_suppliers, awards)))) or None
    awarded = {"stage": "award", "status": _text(awards[0], "status"), "supplier": suppliers, "unit_price": None}
    money = {"amount": math.fsum(values), "currency": _text(awards[0], "value", "currency")}
    return [tendered[0] | awarded | money | {"date": _day(awards[0].get("date")) or tendered[0]["date"]}]


def _superseded(earlier: list[Json], later: list[Json], keeps_price: bool = True) -> list[Json]:
    """The later stage's rows, with gaps filled from the earlier stage's, and the earlier rows that it left out.

    Publishers may number and word an item differently at each stage, so an earlier row counts as left out only if the
    later stage has fewer rows and each of them is found in the earlier one.
    """
    if not later:
        return earlier
    by_text = {fold(row["description"]): row for row in earlier if row["description"]}
    by_id = {row["item"]: row for row in earlier if row["item"]}
    by_both = {(row["item"], row["description"]): row for row in earlier}
    sources = [
        by_both.get((row["item"], row["description"]))
        or by_text.get(fold(row["description"] or ""))
        or _if_alike(by_id.get(row["item"]), row)
        for row in later
    ]
    rows = [_filled(row, source, keeps_price) if source else row for row, source in zip(later, sources, strict=True)]
    if len(later) >= len(earlier) or not all(sources):
        return rows
    taken = set(map(id, sources))
    return rows + [row for row in earlier if id(row) not in taken]


def _if_alike(source: Json | None, row: Json) -> Json | None:
    """An id may start again from 1 at each stage, so it names the same item only if no description contradicts it."""
    if source and source["description"] and row["description"]:
        one, other = (set(re.findall(r"\w{4,}", fold(each["description"]))) for each in (source, row))
        return source if one & other else None
    return source


def _filled(row: Json, source: Json, keeps_price: bool) -> Json:
    """A row with its empty cells taken from the same item at an earlier stage."""
    names = ["description", "code", "scheme", "unit", "date", "supplier", "quantity"]
    if keeps_price and row["amount"] is None:
        names += ["unit_price", "currency"]
    row = row | {name: source[name] for name in names if row[name] is None}
    if row["amount"] is None:
        row["amount"] = _product(row["quantity"], row["unit_price"])
    if row["amount"] is None and keeps_price and row["quantity"] == source["quantity"]:
        row["amount"] = source["amount"]
    return row


def _rows(section: Json, stage: str) -> list[Json]:
    """The items of one tender, award or contract."""
    rows = [_item_cells(item) for item in _list(section, "items") if not _is_deleted(item)]
    if len(rows) == 1 and rows[0]["amount"] is None:
        currency = _text(section, "value", "currency") or rows[0]["currency"]
        rows[0] |= {"amount": _number(section, "value", "amount"), "currency": currency}
    status = _text(section, "status")
    period = section.get("period") or section.get("tenderPeriod") or {}
    shared = {
        "stage": stage,
        "status": _NOT_BOUGHT.get(status or "", status),
        "date": _day(section.get("dateSigned") or section.get("date") or period.get("startDate")),
        "supplier": _suppliers(section),
    }
    return [row | shared | {"title": row["title"] or _text(section, "title")} for row in rows]


def _is_deleted(item: Json) -> bool:
    """A release deletes an item by setting all its fields but the id to null."""
    fields = {name: value for name, value in item.items() if name != "id"}
    return bool(fields) and _is_null(fields)


def _is_null(value: Any) -> bool:
    return all(map(_is_null, value.values())) if isinstance(value, dict) else value is None


def _item_cells(item: Json) -> Json:
    quantity, price = _number(item, "quantity"), _number(item, "unit", "value", "amount")
    total = _number(item, "totalValue", "amount")
    return {
        "item": _text(item, "id"),
        "description": _text(item, "description"),
        "title": _text(item, "classification", "description"),  # Stands in for a description that no stage gives.
        "code": _text(item, "classification", "id"),
        "scheme": _text(item, "classification", "scheme"),
        "quantity": quantity,
        "unit": _text(item, "unit", "name") or _text(item, "unit", "id"),
        "unit_price": price,
        "amount": _product(quantity, price) if total is None else total,
        "currency": _text(item, "unit", "value", "currency") or _text(item, "totalValue", "currency"),
    }


def _buyer(process: Json) -> Json:
    """The buyer, or else the body that ran the tender. A release may name it only in its list of parties."""
    parties = _list(process, "parties")
    buyer = process.get("buyer") or next((party for party in parties if "buyer" in str(party.get("roles"))), None)
    buyer = buyer or _at(process, "tender", "procuringEntity") or {}
    if buyer.get("name") or not buyer.get("id"):
        return buyer
    return next((party for party in parties if party.get("id") == buyer["id"]), buyer)


def _suppliers(award: Json) -> str | None:
    return "; ".join(filter(None, (_text(party, "name") for party in _list(award, "suppliers")))) or None


def _stands(section_or_row: Json) -> bool:
    return _text(section_or_row, "status") not in {*_NOT_BOUGHT, *_NOT_BOUGHT.values()}


def _product(quantity: float | None, price: float | None) -> float | None:
    """Multiplied as decimals, so that 3 at 0.10 is 0.30."""
    return None if quantity is None or price is None else float(Decimal(repr(quantity)) * Decimal(repr(price)))


def _at(value: Any, *path: str) -> Any:
    for name in path:
        value = value.get(name) if value else None
    return value


def _list(parent: Json, name: str) -> list[Json]:
    return list((parent.get(name) or {}).values())


def _text(parent: Json, *path: str) -> str | None:
    value = _at(parent, *path)
    return None if value is None else str(value).strip() or None


def _number(parent: Json, *path: str) -> float | None:
    text = _text(parent, *path)
    try:
        return None if text is None else float(text)
    except ValueError:
        raise ValueError(f"its {'.'.join(path)} is {str(text)[:40]!r}, which is not a number") from None


def _day(value: Any) -> date | None:
    try:
        return date.fromisoformat(str(value)[:10])
    except ValueError:
        return None
