"""How a long job reports its progress. The command draws a bar; the library is silent by default."""


class Progress:
    """Told how a long job is going. This one does nothing: subclass it to show progress."""

    def begin(self, stage: str, rows: int | None = None) -> None:
        """A stage begins, of so many rows if that is known."""

    def advance(self, rows: int) -> None:
        """So many more rows are done."""
