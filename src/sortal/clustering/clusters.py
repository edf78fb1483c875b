"""The result of clustering."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from sortal.core import Array


@dataclass(frozen=True)
class Clusters:
    """Clusters from 0 up, the largest first. Tables and JSON number them from 1."""

    labels: Array  # The cluster of each row, or -1 for a row that fits nowhere.
    names: list[str]
    sizes: Array
    examples: list[list[str]]  # A few typical texts of each cluster.
    families: Array  # The family of each cluster: the upper level of the draft taxonomy.
    family_names: list[str]

    def __len__(self) -> int:
        return len(self.names)

    @property
    def left_out(self) -> int:
        return len(self.labels) - int(self.sizes.sum())

    def columns(self, start: int = 0, rows: int | None = None) -> dict[str, pa.Array]:
        """The `sortal_*` columns of some rows. Both are null for a row that is left out."""
        labels = self.labels[start:][:rows]
        return {
            "sortal_cluster": pa.array(labels + 1, pa.int32(), mask=labels < 0),
            "sortal_cluster_name": pa.array(self.names, pa.string()).take(pa.array(labels, mask=labels < 0)),
        }

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        facts = zip(self.names, self.sizes.tolist(), self.families.tolist(), self.examples, strict=True)
        clusters = [
            {"cluster": number, "name": name, "size": size, "family": self.family_names[family], "examples": examples}
            for number, (name, size, family, examples) in enumerate(facts, 1)
        ]
        return {"rows": len(self.labels), "left_out": self.left_out, "clusters": clusters}

    def taxonomy(self) -> pa.Table:
        """A two-level draft: each family, then its clusters, whose codes are those of `sortal_cluster`."""
        rows: list[tuple[Any, ...]] = []
        for family, name in enumerate(self.family_names):
            code, members = f"F{family + 1}", np.flatnonzero(self.families == family).tolist()
            rows.append((code, None, name, int(self.sizes[members].sum()), None))
            rows += [(str(c + 1), code, self.names[c], int(self.sizes[c]), self._listed(c)) for c in members]
        return pa.Table.from_pylist([dict(zip(_DRAFT.names, row, strict=True)) for row in rows], _DRAFT)

    def _listed(self, cluster: int) -> str:
        """A taxonomy's examples are separated by bars and semicolons, so an example may hold neither."""
        return " | ".join(" ".join(text[:200].translate(_SEPARATORS).split()) for text in self.examples[cluster])


_SEPARATORS = str.maketrans(";|", ",,")
_DRAFT = pa.schema(
    {"code": pa.string(), "parent": pa.string(), "name": pa.string(), "rows": pa.int64(), "examples": pa.string()}
)
