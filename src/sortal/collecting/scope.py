"""Which purchases are wanted: the dates, the place and the level of government."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from sortal.errors import InputError
from sortal.tables import fold

SPHERES = {
    "F": ("federal",),
    "E": ("state", "estadual"),
    "D": ("district", "distrital"),
    "M": ("municipal",),
    "N": ("other",),
}
_STATES = (
    "11RO 12AC 13AM 14RR 15PA 16AP 17TO 21MA 22PI 23CE 24RN 25PB 26PE 27AL 28SE 29BA 31MG 32ES 33RJ 35SP "
    "41PR 42SC 43RS 50MS 51MT 52GO 53DF"
)
STATES = {entry[:2]: entry[2:] for entry in _STATES.split()}  # By the first two digits of an IBGE code.


@dataclass(frozen=True)
class Scope:
    """Both dates are included. A municipality is its seven-digit IBGE code, or its name beside a state."""

    since: date
    until: date
    uf: str | None = None
    spheres: tuple[str, ...] = ()
    municipality: str | None = None

    @classmethod
    def of(
        cls,
        since: date | str,
        until: date | str,
        uf: str | None = None,
        spheres: Sequence[str] = (),
        municipality: str | None = None,
    ) -> "Scope":
        """A scope from what a user typed, checked."""
        first, last = _date(since, "`since=`"), _date(until, "`until=`")
        if first > last:
            raise InputError(f"`since=` {first} is after `until=` {last}. Swap them.")
        if first > date.today():
            raise InputError(f"`since=` {first} is in the future. Give a day that has come.")
        state = None if uf is None else uf.strip().upper()
        if state is not None and state not in STATES.values():
            raise InputError(f"There is no state {uf!r}. Give `uf=` one of {', '.join(sorted(STATES.values()))}.")
        names = [name for given in ([spheres] if isinstance(spheres, str) else spheres) for name in given.split(",")]
        town = None if municipality is None else _municipality(municipality, state)
        return cls(first, last, state, tuple(sorted({_sphere(name) for name in names})), town)

    @property
    def municipality_code(self) -> str | None:
        """The municipality, if it was given by its code."""
        return self.municipality if self.municipality and self.municipality.isdigit() else None

    def windows(self, days: int) -> Iterator[tuple[date, date]]:
        """The first and last day of each stretch, up to today."""
        start, end = self.since, min(self.until, date.today())
        while start <= end:
            yield start, min(start + timedelta(days - 1), end)
            start += timedelta(days)

    def select(self, table: pa.Table) -> pa.Table:
        """The rows of the wanted buyers. Services ignore a filter that they do not know, so none is trusted."""
        for column, wanted in (("state", self.uf), ("municipality_code", self.municipality_code)):
            if wanted:
                table = table.filter(pc.equal(table[column], wanted))
        if self.municipality and not self.municipality_code:
            spellings = table["municipality"].unique().drop_null().to_pylist()
            names = [name for name in spellings if _town_key(name) == self.municipality]
            table = table.filter(pc.is_in(table["municipality"], pa.array(names, pa.string())))
        return table.filter(self._in_spheres(table)) if self.spheres else table

    def _in_spheres(self, table: pa.Table) -> pa.ChunkedArray:
        """A town's companies can be filed under sphere N. They are known by being in that town, or else by name."""
        wanted = pc.is_in(table["sphere"], pa.array(self.spheres))
        if "M" not in self.spheres:
            return wanted
        named = pc.match_substring_regex(table["buyer_name"], "(?i)munic[ií]p|prefeitura").fill_null(False)
        is_towns = pc.and_(pc.is_in(table["sphere"], pa.array(["N"])), pc.or_(named, bool(self.municipality)))
        return pc.or_(wanted, is_towns)


def _date(given: date | str, option: str) -> date:
    try:
        return datetime.fromisoformat(str(given).strip()).date()
    except ValueError:
        raise InputError(f"{option} {given!r} is not a date. Write year, month and day, like 2025-03-31.") from None


def _sphere(given: str) -> str:
    for letter, names in SPHERES.items():
        if fold(given) in (letter.lower(), *names):
            return letter
    choices = ", ".join(f"{names[0]} ({letter})" for letter, names in SPHERES.items())
    raise InputError(f"There is no sphere {given!r}. Give `sphere=` one of {choices}.")


def _municipality(given: str, state: str | None) -> str:
    town = _town_key(given)
    if town.isdigit() or not town:
        if len(town) != 7 or town[:2] not in STATES:
            raise InputError(f"`municipality=` {given!r} is not an IBGE code, which has seven digits, like 3506003.")
        if state not in (None, STATES[town[:2]]):
            raise InputError(f"The municipality {town} is in {STATES[town[:2]]}, not {state}. Correct one of them.")
    elif state is None:
        raise InputError(f"Towns share names, so `municipality=` {given!r} needs `uf=` too. Or give its IBGE code.")
    return town


def _town_key(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", fold(name))
