"""The review page's files, and the calls that it makes. Every change is answered with the screen to show next."""

import json
import secrets
import shutil
import tempfile
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, FastAPI, Header, Query, Request
from fastapi.responses import FileResponse, JSONResponse, Response
from pydantic import BaseModel, Field, StringConstraints
from starlette.background import BackgroundTask

from sortal import messages
from sortal.api.exporting import write_export
from sortal.errors import InputError
from sortal.reviewing import Refusal, Reply, Review, Reviewer, ReviewState
from sortal.reviewing.records import Verb
from sortal.web.review_history import Who
from sortal.web.review_rules import rule_form, text_and_node
from sortal.web.review_views import Tab, Views

_PAGE = Path(__file__).parent / "review_page"
# Named here because a system's own table of types may call a script plain text, which a browser will not run.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_RECORDS = 30  # Past decisions sent at a time.
Number = Annotated[int, Field(ge=0, lt=2**31)]
Typed = Annotated[str, StringConstraints(max_length=200)]


class Call(BaseModel):
    """Who calls, and what their tab shows."""

    tab: Tab = Tab()
    reviewer: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class CardCall(Call):
    card: Number


class DecideCall(CardCall):
    version: str
    node: Number | None


class RecordCall(Call):
    """About a decision, a bulk action, a rule or a round of learning."""

    id: Annotated[int, Field(gt=-(2**53), lt=2**53)]


class RuleCall(RecordCall):
    keyword: Typed | None = None


class BulkCall(RecordCall):
    version: int
    verb: Verb
    struck: list[Number] = []
    node: Number | None = None


class HistoryCall(Call):
    query: Typed = ""
    who: Who = ""
    start: Number = 0


def review_app(review: Review, reviewer: str, language: str) -> FastAPI:
    """The application, to be wrapped in a `Guard`. `reviewer` and `language` are the page's defaults."""
    app, views, this_run = FastAPI(openapi_url=None), Views(review), secrets.token_hex(8)

    def same_run(run: Annotated[str, Header(alias="sortal-run")] = "") -> None:
        if run != this_run:  # The numbers of cards and nodes hold for one run only.
            raise Refusal("restarted")

    @app.get("/api/about")
    def about() -> Any:
        return views.about() | {"run": this_run, "reviewer": reviewer, "language": language}

    @app.get("/api/export/{what}")
    def download(
        what: Literal["table", "corrections", "rules", "checked", "label_map"],
        format: Literal["csv", "xlsx", "parquet"] = "csv",
    ) -> Response:
        return _download(review.state, what, format)

    for router in (_reading_calls(views), _card_calls(views), _bulk_calls(views), _teaching_calls(views)):
        app.include_router(router, prefix="/api", dependencies=[Depends(same_run)])
    app.add_exception_handler(InputError, _refuse)
    for name, content in _page_files().items():
        file = Response(content, media_type=_TYPES[Path(name).suffix])
        app.add_route("/" + name.removesuffix("index.html"), file, ["GET"])  # type: ignore[arg-type]
    return app


def _reading_calls(views: Views) -> APIRouter:
    router, review = APIRouter(), views.review

    @router.post("/state")
    def state(call: Call) -> Any:
        return views.screen(call.tab)

    @router.get("/search")
    def search(q: Annotated[str, Query(max_length=500)] = "", under: int = -1, language: str = "en") -> Any:
        return review.codebook.find(q, under, language)

    @router.post("/history")
    def history(call: HistoryCall) -> Any:
        with review.locked():
            found = views.history.search(call.query, call.who, call.tab.language)
            records = list(islice(found, call.start, call.start + _RECORDS + 1))
        return {"records": records[:_RECORDS], "more": len(records) > _RECORDS}

    return router


def _card_calls(views: Views) -> APIRouter:
    router, review = APIRouter(), views.review

    @router.post("/decide")
    def decide(call: DecideCall) -> Any:
        with review.locked(writes=True):
            shown = review.card(call.card)._replace(version=call.version)
            decision = review.decide(Reply(shown, call.node), Reviewer(call.reviewer))
            return views.screen(call.tab) | {"stored": views.history.decision(decision, call.tab.language)}

    @router.post("/undo")
    def undo(call: RecordCall) -> Any:
        entries = review.undo(call.id, call.reviewer)
        return views.screen(replace(call.tab, card=int(entries[0]) if len(entries) else None))

    @router.post("/split")
    def split(call: CardCall) -> Any:
        review.split(call.card)
        return views.screen(replace(call.tab, card=call.card))

    @router.post("/undo-split")
    def undo_split(call: CardCall) -> Any:
        review.undo_split(call.card)
        return views.screen(replace(call.tab, card=call.card))

    return router


def _bulk_calls(views: Views) -> APIRouter:
    router, review = APIRouter(), views.review

    @router.post("/decide-set")
    def decide_set(call: BulkCall) -> Any:
        with review.locked(writes=True):
            action = views.sets.decide(call.id, call.version, call.verb, call.struck, call.reviewer, call.node)
            return views.screen(call.tab) | {"stored": views.history.bulk_action(action, call.tab.language)}

    @router.post("/undo-set")
    def undo_set(call: RecordCall) -> Any:
        review.undo_bulk(call.id, call.reviewer)
        return views.screen(call.tab)

    return router


def _teaching_calls(views: Views) -> APIRouter:
    router, review = APIRouter(), views.review

    @router.post("/preview-rule")
    def preview_rule(call: RuleCall) -> Any:
        return rule_form(review, call.id, call.keyword, call.tab.language)

    @router.post("/add-rule")
    def add_rule(call: RuleCall) -> Any:
        number = review.add_rule(call.keyword or "", text_and_node(review, call.id)[1], call.reviewer)
        return views.screen(call.tab) | {"stored": {"id": number}}

    @router.post("/remove-rule")
    def remove_rule(call: RecordCall) -> Any:
        review.remove_rule(call.id, call.reviewer)
        return views.screen(call.tab)

    @router.post("/restore-rule")
    def restore_rule(call: RecordCall) -> Any:
        review.restore_rule(call.id)
        return views.screen(call.tab)

    @router.post("/learn")
    def learn(call: Call) -> Any:
        number = review.learn()
        return views.screen(call.tab) | {"stored": {"id": number}}

    @router.post("/undo-learning")
    def undo_learning(call: RecordCall) -> Any:
        review.undo_learning(call.id)
        return views.screen(call.tab)

    return router


def _page_files() -> dict[str, bytes | str]:
    phrases = {language: messages.Messages("review", language).phrases for language in messages.LANGUAGES}
    made = {"say.js": messages.script(), "phrases.js": f"export default {json.dumps(phrases)};"}
    return {**made, **{file.name: file.read_bytes() for file in _PAGE.iterdir() if file.suffix in _TYPES}}


def _download(shown: ReviewState, what: str, suffix: str) -> Response:
    """Read the table and the store afresh, as `export` does: the table may have been written again since."""
    state = ReviewState(shown.path, shown.options, shown.store.path, snapshot=True)
    folder = Path(tempfile.mkdtemp(prefix="sortal-"))
    name = f"{Path(shown.name).stem}-{'reviewed' if what == 'table' else what}.{suffix}"
    try:
        with closing(state.store):
            write_export(state, what, folder / name)
    except BaseException:
        shutil.rmtree(folder)
        raise
    return FileResponse(folder / name, filename=name, background=BackgroundTask(shutil.rmtree, folder))


async def _refuse(request: Request, error: Exception) -> Response:
    """An error in the tab's language. One from the readers or writers of files is given in English, after a lead."""
    refusal = error if isinstance(error, Refusal) else Refusal("failed", detail=str(error))
    language = "pt" if request.headers.get("accept-language", "").startswith("pt") else "en"
    return JSONResponse({"detail": refusal.worded(language)}, {"changed": 409, "restarted": 410}.get(refusal.key, 400))
