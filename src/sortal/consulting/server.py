"""A language model behind an OpenAI-compatible server, reached with the `openai` client."""

import ipaddress
import json
import logging
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import SplitResult, urlsplit

from sortal.consulting.language_model import ATTEMPTS, AnswerStore, LanguageModel, request_size
from sortal.consulting.protocol import Json, Prompt, Question, one_line, packed, request_body
from sortal.core import Progress
from sortal.errors import InputError, need

KEY_VARIABLE = "SORTAL_LLM_KEY"
_RETRIES = 3  # By the client, after a 429, a 5xx or a time-out. It backs off, and obeys Retry-After.
_FAILURES_IN_A_ROW = 3
_REJECTED = (400, 413, 422)  # The request is at fault: it is too long, or the server has no structured output.
# The client would add headers from OPENAI_ORG_ID, OPENAI_PROJECT_ID and OPENAI_CUSTOM_HEADERS, whatever the host.
_HEADERS = {"accept", "accept-encoding", "connection", "content-length", "content-type", "host", "user-agent"}
_SHORTEST_SECRET = 8  # A shorter key is a placeholder, and hiding it would garble other words.
_log = logging.getLogger("sortal")


class ServerModel(LanguageModel):
    """Sends `parallel` requests at a time, to `url` and nowhere else."""

    def __init__(
        self, name: str, store: AnswerStore, url: str, timeout: float, parallel: int, progress: Progress
    ) -> None:
        super().__init__(name, store)
        address = _address(url)
        self.destination, self._parallel, self._progress = address.geturl(), parallel, progress
        self._openai, self._key = need("openai", "llm"), key_for(address)
        # A redirect, or a proxy for a local server, would take the texts to a host that the user did not name.
        http = self._openai.DefaultHttpxClient(
            follow_redirects=False, trust_env=not _is_local(address), event_hooks={"request": [self._set_headers]}
        )
        self._client = self._openai.OpenAI(
            base_url=self.destination, api_key="unused", timeout=timeout, max_retries=_RETRIES, http_client=http
        )
        self._structured: bool | None = None  # Whether the server takes `response_format`, once that is known.
        self._failures, self._problem, self._answered = 0, "", False

    def finish(self) -> None:
        self._client.close()

    def _send(self, prompt: Prompt, questions: list[Question]) -> None:
        answered_before, self._answered = self._answered, False
        for attempt in range(ATTEMPTS):
            self._progress.begin(f"Asking {self.name}", len(questions))
            self._exchange_all(prompt, list(packed(questions, request_size(prompt, attempt, len(questions)))))
            if not (questions := self.unanswered(prompt, questions)) or (attempt and not self._answered):
                break
        if questions and self._problem:
            _log.warning(f"The server's last error: {self._problem}")
        self._answered |= answered_before

    def _exchange_all(self, prompt: Prompt, groups: list[list[Question]]) -> None:
        """Threads keep their own replies, so those that are on their way at an error or at Ctrl-C are not lost."""
        pool = ThreadPoolExecutor(self._parallel)
        try:
            for count in (pool.map if self._parallel > 1 else map)(partial(self._exchange, prompt), groups):
                self._progress.advance(count)
        finally:
            pool.shutdown(cancel_futures=True)

    def _exchange(self, prompt: Prompt, questions: list[Question]) -> int:
        completion = self._complete(request_body(self.name, prompt, questions))
        keys = [self.key(prompt, question) for question in questions]
        if answers := self._receive(completion, keys, [question.fields for question in questions]):
            self.store.put(answers)
            self._answered = True
        return len(questions)

    def _complete(self, body: Json) -> Any:
        """The reply to a request, or None if this one failed and others may not."""
        plain = {name: value for name, value in body.items() if name != "response_format"}
        for sent in {None: [body, plain], True: [body], False: [plain]}[self._structured]:
            try:
                text = self._client.post("/chat/completions", body=sent, cast_to=str)
            except self._openai.APIError as error:
                self._note(error)
                if getattr(error, "status_code", None) in _REJECTED:
                    continue
                return None
            self._structured, self._failures = sent is body, 0
            with suppress(ValueError, RecursionError):
                return json.loads(self._without_key(text))
            break
        return None

    def _note(self, error: Any) -> None:
        """Remember a failure, and stop the run if further requests would fail too."""
        status, where = getattr(error, "status_code", None), self.destination
        self._problem = one_line(self._without_key(error.message))
        if status in _REJECTED:
            return
        self._failures += 1
        if status in (401, 403):
            cause = f"{where} refused access ({status}). Put a valid key in the environment variable {KEY_VARIABLE}."
        elif status and status < 400:
            cause = f"{where} redirects elsewhere, and Sortal sends only where it is told. Give `url=` the new address."
        elif status and status < 500 and status not in (408, 409, 429):
            cause = f"{where} answered: {self._problem}. Check `llm=`, and `url=`, which usually ends in /v1."
        elif status is None and not isinstance(error, self._openai.APITimeoutError):
            cause = f"Cannot reach {where}. Check `url=`, and that the server is running."
        elif self._failures < _FAILURES_IN_A_ROW:
            return
        else:
            remedy = "Try later." if status else "Raise `timeout=`."
            cause = f"{where} failed {self._failures} requests in a row: {self._problem.rstrip('.')}. {remedy}"
        raise InputError(f"{cause} Any answers so far are kept, and the same command goes on from there.") from None

    def _set_headers(self, request: Any) -> None:
        for name in set(request.headers) - _HEADERS:
            del request.headers[name]
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_SECRET else text


def _address(url: str) -> SplitResult:
    """Messages do not repeat a faulty address, which may hold a password."""
    with suppress(ValueError):
        address = urlsplit(url.strip().rstrip("/").removesuffix("/chat/completions"))
        has_more = "@" in address.netloc or address.query or address.fragment
        if address.scheme in ("http", "https") and address.hostname and address.port != 0 and not has_more:
            return address
    raise InputError(
        "`url=` is the server's base address, such as http://127.0.0.1:8080/v1, with no password or query in it. "
        f"A key goes in the environment variable {KEY_VARIABLE}."
    )


def _is_local(address: SplitResult) -> bool:
    try:
        host = ipaddress.ip_address(address.hostname or "")
    except ValueError:
        return address.hostname == "localhost"
    return host.is_loopback or host.is_unspecified


def key_for(address: SplitResult) -> str:
    """OPENAI_API_KEY goes only to this machine, or to the host that it is meant for."""
    meant_for = urlsplit(os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com")
    shared = _is_local(address) or (address.scheme, address.netloc) == (meant_for.scheme, meant_for.netloc)
    key = (os.environ.get(KEY_VARIABLE) or (os.environ.get("OPENAI_API_KEY", "") if shared else "")).strip()
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"The key has a line break or another stray character. Set {KEY_VARIABLE} again.")
    return key
