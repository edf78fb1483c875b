"""The settings of a training run that are the caller's to choose."""

import re
from dataclasses import dataclass, field

from sortal.core.progress import Progress
from sortal.errors import InputError

DEFAULT_MEMORY = 4 << 30
_OVERHEAD, _LEAST_WORKING = 500 << 20, 128 << 20
_LEAST_MEMORY = 64 << 20


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    epochs: int | None = None
    threads: int | None = None
    memory: int = DEFAULT_MEMORY
    quick: bool = False  # Fewer features and no averaging, for callers that train many times.
    progress: Progress = field(default_factory=Progress)

    @property
    def working_memory(self) -> int:
        """What the budget leaves for rows, features and weights, after the libraries and the batches being read."""
        return max(self.memory - _OVERHEAD, _LEAST_WORKING)

    def __post_init__(self) -> None:
        if not hasattr(self.seed, "__index__") or self.seed < 0:
            raise InputError(f"`seed=` is a whole number from 0 up, not {self.seed}.")
        if self.epochs is not None and self.epochs < 1:
            raise InputError(f"`epochs=` must be at least 1, not {self.epochs}.")


def memory_size(size: int | str | None) -> int:
    """Bytes, from a number of them or a size such as "2GB" or "500M"."""
    if size is None:
        return DEFAULT_MEMORY
    found = re.fullmatch(r"(\d+(?:[.,]\d+)?)\s*([kmgt]?)i?b?", str(size).strip().lower())
    count = int(float(found[1].replace(",", ".")) * 1024 ** " kmgt".index(found[2] or " ")) if found else 0
    if count < _LEAST_MEMORY:
        raise InputError(f"`memory=` is a size of at least 64MB, such as 2GB or 500MB, not {size!r}.")
    return count
