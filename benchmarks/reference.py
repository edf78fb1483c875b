"""The model-labelled references for purchases and towns' items. `data/README.md` says how they were made.

Each is split in two by a hash of the row number. Choose settings on the half "tune", and quote the half "report".
"""

import csv
import zlib
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.common import DATA, OWN_DATA

SOURCES = {
    "purchases_train": "purchases/train.parquet",
    "purchases_test": "purchases/test.parquet",
    "towns": "unlabelled/municipal_items.parquet",
}


class Reference(NamedTuple):
    rows: np.ndarray  # Positions in the source file, from 0.
    texts: pa.Array
    accepted: list[list[str]]  # For each row, the classes that a careful cataloguer would accept.
    is_wrong: np.ndarray  # Whether the buyer's class is wrong. Only `purchases_train` has any that are.

    def accepts(self, taxonomy, codes):
        """For each row, whether its code is an accepted class or lies under one."""
        nodes = taxonomy.resolve(pa.array(codes, pa.string()))
        pairs = zip(self.accepted, nodes, strict=True)
        return np.array([taxonomy.contains(taxonomy.resolve(pa.array(some)), node).any() for some, node in pairs])


def reference(name, half=None, data=DATA):
    """The half "tune" or "report" of a reference, or all of it. Rows whose text cannot decide are left out."""
    with (OWN_DATA / f"{name}_reference.csv").open(encoding="utf-8") as file:
        lines = [line for line in csv.DictReader(file) if line["accepted"] and half in (None, half_of(line["row"]))]
    rows = np.array([int(line["row"]) for line in lines])
    texts = pq.read_table(data / SOURCES[name], columns=["text"])["text"].take(rows).combine_chunks()
    accepted = [line["accepted"].split("|") for line in lines]
    return Reference(rows, texts, accepted, np.array([line.get("verdict") == "wrong" for line in lines]))


def half_of(row):
    return ("tune", "report")[zlib.crc32(str(row).encode()) >> 16 & 1]
