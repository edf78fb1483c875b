"""The errors that a reviewer may meet on the page, which words them in the reviewer's language."""

from typing import Any

from sortal.errors import InputError
from sortal.messages import Messages


class Refusal(InputError):
    """An error whose message is an entry of messages/review.toml. `hint` adds a remedy for Python and the command."""

    def __init__(self, key: str, hint: str = "", **values: Any) -> None:
        self.key, self.values = key, values
        super().__init__(f"{self.worded('en')} {hint}".strip())

    def worded(self, language: str) -> str:
        return Messages("review", language)(self.key, **self.values)


class Conflict(Refusal):
    """Someone else changed the card or the decision in the meantime, so nothing was stored."""

    def __init__(self) -> None:
        super().__init__("changed")
