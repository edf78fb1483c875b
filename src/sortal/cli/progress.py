"""Progress with the time left: a bar on a terminal, and in a log a plain line now and then."""

import sys
import time
from collections.abc import Callable
from typing import Any

from sortal.core import Progress

_SECONDS_BETWEEN_LINES = 15


class ProgressBar(Progress):
    """A bar that is redrawn in place, for stages that last more than a moment."""

    _bar: Any = None

    def begin(self, stage: str, rows: int | None = None) -> None:
        from tqdm import tqdm

        self.close()
        self._bar = tqdm(desc=stage, total=rows, unit=" rows", unit_scale=True, delay=0.5, mininterval=0.5, leave=False)

    def advance(self, rows: int) -> None:
        if self._bar is not None:
            self._bar.update(rows)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


class ProgressLines(Progress):
    """Whole lines, which a log keeps."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self.begin("Working")

    def begin(self, stage: str, rows: int | None = None) -> None:
        self._stage, self._rows, self._done = stage, rows, 0
        self._began = self._said = self._clock()

    def advance(self, rows: int) -> None:
        self._done, now = self._done + rows, self._clock()
        if now - self._said >= _SECONDS_BETWEEN_LINES and self._done:
            self._said, line = now, f"{self._stage}: {self._done:,}"
            if self._rows and self._done <= self._rows:
                left = (now - self._began) * (self._rows / self._done - 1)
                sys.stderr.write(f"{line} of {self._rows:,} rows, about {left:,.0f} s left.\n")
            else:
                sys.stderr.write(f"{line} rows.\n")

    def close(self) -> None:
        """There is nothing to clear away."""
