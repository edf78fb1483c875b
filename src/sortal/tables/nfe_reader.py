"""Brazil's electronic invoices (NF-e and NFC-e) as a table with a row for each item. See docs/invoices.md."""

import codecs
import json
import logging
import re
from collections import Counter
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

import pyarrow as pa

from sortal.errors import InputError
from sortal.tables.documents import ITEM_COLUMNS, ItemsPart, table_of
from sortal.tables.part import Part, ReadOptions
from sortal.tables.unpacking import File

_SCHEMA = pa.schema(
    ITEM_COLUMNS
    | dict.fromkeys(("discount", "charged_amount"), pa.float64())
    | dict.fromkeys(
        ("buyer_id", "supplier_id", "supplier_sku", "gtin", "cfop", "invoice", "number", "item"), pa.string()
    )
)
_NFE_MARKUP = re.compile(rb"portalfiscal\.inf\.br/nfe|<(\w+:)?(nfeProc|NFe|infNFe|chNFe|procEventoNFe)\b")
_NUMBER = re.compile(r"-?\d{1,15}(\.\d+)?")
# What an item adds to the invoice's total, besides its own value.
_CHARGES = ("vFrete", "vSeg", "vOutro", "vIPI", "vIPIDevol", "vII", "vICMSST", "vFCPST")

# The tax authority's reply codes (cStat).
_AUTHORISED = {"100", "150"}
_CANCELLED = {"101", "151", "155"}
_DENIED = {"110", "301", "302", "303"}
_EVENT_REGISTERED = {"135", "136", "155", "573"}
# Event types (tpEvento). The recipient may confirm a purchase, or declare it unknown or not carried out.
_EVENTS = {"110111": "cancel", "110112": "cancel", "210200": "confirm", "210220": "disown", "210240": "disown"}

_log = logging.getLogger("sortal")


def is_nfe(file: File) -> bool:
    """Whether this is XML of the NF-e system: an invoice, an event or a reply of the tax authority."""
    start = file.start(8192).replace(b"\0", b"")  # Without its zero bytes, markup in UTF-16 reads as ASCII.
    return start.lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").startswith(b"<") and bool(_NFE_MARKUP.search(start))


class _Invoice(NamedTuple):
    """One saved copy of an invoice."""

    key: str | None
    reply: str | None  # The cStat saved with it.
    columns: dict[str, Any]  # The cells that all its rows share.
    items: str  # The other cells as JSON, which takes a fifth of the memory of Python objects.


class NfeReader:
    """Gathers invoices, and the events that cancel them, from any number of files."""

    def __init__(self, options: ReadOptions) -> None:
        self._encoding = options.encoding
        self._first_file = ""
        self._counts = Counter[str]()
        self._copies: dict[object, list[_Invoice]] = {}
        self._events: dict[tuple[str | None, str], set[str | None]] = {}  # The replies, by invoice key and event.

    def add(self, file: File) -> None:
        root = _parsed(file, self._encoding)
        replies = self._read_notices(root)
        invoices = [_invoice(one, replies, file.name) for one in root.iter("infNFe") if one.find("det") is not None]
        for invoice in invoices:
            self._copies.setdefault(invoice.key or object(), []).append(invoice)
        self._first_file = self._first_file or file.name
        self._counts.update(files=1, copies=len(invoices), notices=not invoices)

    def part(self) -> Part:
        if not self._copies:
            raise InputError(
                f"{self._first_file} holds an NF-e event or summary, but no items. Give the invoices' own files too."
            )
        invoices = [invoice for copies in self._copies.values() for invoice in _distinct(copies)]
        statuses = list(map(self._status, invoices))
        rows = (
            item | invoice.columns | {"status": status}
            for invoice, status in zip(invoices, statuses, strict=True)
            for item in json.loads(invoice.items)
        )
        table = table_of(rows, _SCHEMA)
        self._say(table, Counter(statuses))
        return ItemsPart(self._first_file, self._counts["files"], table, "invoice")

    def _read_notices(self, root: Element) -> dict[str | None, str | None]:
        """Note the events in a file, and return its replies to invoices by their key."""
        replies: dict[str | None, str | None] = {}
        for notice in _notices(root):
            key, reply, event = notice.get("chNFe"), notice.get("cStat"), _EVENTS.get(notice.get("tpEvento", ""))
            if event:
                self._events.setdefault((key, event), set()).add(reply)
            elif reply in _CANCELLED or notice.get("cSitNFe") == "3":
                self._events.setdefault((key, "cancel"), set()).add(None)
            if reply and "tpEvento" not in notice:
                replies[key] = reply
        return replies

    def _happened(self, key: str | None, event: str) -> bool:
        """An event counts if it was registered, or if no file holds the reply to it."""
        replies = self._events.get((key, event), set()) if key else set()
        return replies == {None} or bool(replies & _EVENT_REGISTERED)

    def _status(self, invoice: _Invoice) -> str:
        if invoice.reply in _CANCELLED or self._happened(invoice.key, "cancel"):
            return "cancelled"
        disowned = self._happened(invoice.key, "disown") and not self._happened(invoice.key, "confirm")
        if disowned or (invoice.reply and invoice.reply not in _AUTHORISED):
            return "void"
        return str(invoice.columns["status"] or ("authorised" if invoice.reply else "issued"))

    def _say(self, table: pa.Table, statuses: Counter[str]) -> None:
        kinds = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
        _log.info(f"NF-e invoices read: {kinds}. Items: {len(table):,}.")
        if repeats := self._counts["copies"] - statuses.total():
            _log.info(f"Further copies of those invoices, passed over: {repeats:,}.")
        if self._counts["notices"]:
            _log.info(f"Files of events, replies or summaries, which add no rows: {self._counts['notices']:,}.")
        if not table["amount"].equals(table["charged_amount"]):
            _log.info("The column 'amount' is before discounts, freight and added taxes; 'charged_amount' is after.")
        if clashes := statuses.total() - len(self._copies):
            _log.warning(
                f"{clashes:,} invoices have the key of another but different items. All were kept: check them."
            )


def _distinct(copies: list[_Invoice]) -> list[_Invoice]:
    """Of the copies with one key, those that the tax authority accepted if any, each set of items once."""
    accepted = [copy for copy in copies if copy.reply in _AUTHORISED | _CANCELLED | _DENIED]
    by_items = {copy.items: copy for copy in sorted(accepted or copies, key=lambda copy: copy.reply is not None)}
    return list(by_items.values())


class _NoDoctype(TreeBuilder):
    """Refuses a document type declaration, which is the only place where XML can define entities."""

    def doctype(self, name: str, public_id: str | None, system_id: str | None) -> None:
        raise ParseError("it has a DOCTYPE, which an invoice never has")


def _parsed(file: File, encoding: str | None) -> Element:
    """The file's elements, without namespaces."""
    parser = XMLParser(target=_NoDoctype())
    try:
        parser.feed(_decoded(file.path.read_bytes(), encoding).lstrip("\ufeff \t\r\n").rstrip("\0"))
        root: Element = parser.close()
    except (ParseError, UnicodeError, LookupError) as error:
        raise InputError(
            f"{file.name} cannot be read as XML: {error}. Download the invoice again, or move the file away."
        ) from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def _decoded(content: bytes, encoding: str | None) -> str:
    """The XML declaration is ignored: an editor leaves it as it was when it saves the file in another encoding."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16")
    try:
        return content.decode()
    except UnicodeDecodeError:
        return content.decode(encoding or "cp1252")


def _fields(element: Element | None) -> dict[str, str]:
    """The text of every filled element within this one, by tag."""
    found = () if element is None else element.iter()
    return {child.tag: text for child in found if child.text and (text := child.text.strip())}


def _notices(root: Element) -> Iterator[dict[str, str]]:
    """The fields of each event, reply or summary that names an invoice by its key."""
    waiting = [root]
    while waiting:
        element = waiting.pop()
        if element.tag == "procEventoNFe":  # An event together with its reply.
            yield _fields(element)
        elif element.tag not in ("infNFe", "Signature"):
            if element.find("chNFe") is not None:
                yield {child.tag: (child.text or "").strip() for child in element}
            waiting.extend(element)


def _invoice(element: Element, replies: dict[str | None, str | None], file_name: str) -> _Invoice:
    header, issuer, recipient = (_fields(element.find(tag)) for tag in ("ide", "emit", "dest"))
    is_return, is_entry = header.get("finNFe") == "4", header.get("tpNF") == "0"
    # A buyer issues the invoice itself to take goods in, as on an import, or to send them back.
    buyer, supplier = (issuer, recipient) if is_entry != is_return else (recipient, issuer)
    key = element.get("Id", "").removeprefix("NFe") or None
    issued = header.get("dhEmi") or header.get("dEmi")
    try:
        items = [_item(item, -1 if is_return else 1) for item in element.iterfind("det")]
        day = date.fromisoformat(issued[:10]) if issued else None
    except ValueError as error:
        raise InputError(f"{file_name} is not a valid NF-e: {error}. Download the invoice again.") from error
    columns = {
        "date": day,
        "status": "return" if is_return else "test" if header.get("tpAmb") == "2" else None,
        "invoice": key,
        "number": header.get("nNF"),
    }
    for role, party in (("buyer", buyer), ("supplier", supplier)):
        tax_id = party.get("CNPJ") or party.get("CPF") or party.get("idEstrangeiro")
        columns |= {role: party.get("xNome") or tax_id, f"{role}_id": tax_id}
    return _Invoice(key, replies.get(key), columns, json.dumps(items))


def _item(element: Element, sign: int) -> dict[str, Any]:
    """The cells of one `det` element. A return has a `sign` of -1, so that it takes the purchase back."""
    fields = _fields(element)

    def number(tag: str) -> Decimal:
        if not _NUMBER.fullmatch(text := fields.get(tag, "0")):
            raise ValueError(f"its {tag} is {text[:40]!r}, which is not a number")
        return Decimal(text)

    def cell(tag: str, factor: int = sign) -> float | None:
        return float(factor * number(tag)) if tag in fields else None

    charged = number("vProd") * (fields.get("indTot") != "0") + sum(map(number, _CHARGES)) - number("vDesc")
    charged -= number("vICMSDeson") * (fields.get("indDeduzDeson") == "1")
    return {
        "description": fields.get("xProd"),
        "code": fields.get("NCM") if fields.get("NCM", "").strip("0") else None,  # Services have zeros.
        "quantity": cell("qCom"),
        "unit": fields.get("uCom"),
        "unit_price": cell("vUnCom", 1),
        "amount": cell("vProd"),
        "discount": cell("vDesc"),
        "charged_amount": float(sign * charged) if "vProd" in fields else None,
        "supplier_sku": fields.get("cProd"),
        "gtin": fields["cEAN"] if fields.get("cEAN", "").isdigit() else None,  # Otherwise "SEM GTIN".
        "cfop": fields.get("CFOP"),
        "item": element.get("nItem"),
    }
