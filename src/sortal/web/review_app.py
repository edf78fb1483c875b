"""The review page and the calls that it makes."""

import secrets
import shutil
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, FastAPI, Header, Query, Request
from fastapi.responses import FileResponse, JSONResponse, Response
from pydantic import BaseModel, Field, StringConstraints
from starlette.background import BackgroundTask

from sortal.api.exporting import write_export
from sortal.errors import InputError
from sortal.reviewing import Conflict, Reply, Review, Reviewer, ReviewState
from sortal.web import review_views as views
from sortal.web.review_rules import rule_form, text_and_node
from sortal.web.review_views import Tab, screen

_PAGE = Path(__file__).parent / "review_page"
# Named here because a system's own table of types may call a script plain text, which a browser will not run.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Number = Annotated[int, Field(ge=0, lt=2**31)]


class Asked(BaseModel):
    """Every change is signed, and is answered with the state that the tab should show next."""

    tab: Tab = Tab()
    reviewer: Name


class OnCard(Asked):
    card: Number


class Deciding(OnCard):
    version: str
    node: Number | None


class OnRecord(Asked):
    id: Annotated[int, Field(gt=-(2**53), lt=2**53)]


class Ruling(OnRecord):
    keyword: Annotated[str, StringConstraints(max_length=200)] | None = None


class _Restarted(Exception):
    """The tab was loaded from an earlier run, whose card numbers mean nothing now."""


def review_app(review: Review, reviewer: str, language: str, amount: str | None = None) -> FastAPI:
    """The application, to be wrapped in a `Guard`. `reviewer` and `language` are the page's defaults."""
    app, this_run = FastAPI(openapi_url=None), secrets.token_hex(8)  # Card and node numbers hold for one run only.

    def same_run(run: Annotated[str, Header(alias="sortal-run")] = "") -> None:
        if run != this_run:
            raise _Restarted

    @app.get("/api/about")
    def about() -> Any:
        return views.about(review) | {"run": this_run, "amount": amount, "reviewer": reviewer, "language": language}

    @app.get("/api/export/{what}")
    def download(
        what: Literal["table", "corrections", "rules", "checked"], format: Literal["csv", "xlsx", "parquet"] = "csv"
    ) -> Response:
        return _download(review.state, what, format)

    for router in (_card_calls(review), _teaching_calls(review)):
        app.include_router(router, prefix="/api", dependencies=[Depends(same_run)])
    for kind, status in ((InputError, 400), (Conflict, 409), (_Restarted, 410)):
        app.add_exception_handler(kind, _refusal(status))
    for file in _PAGE.iterdir():
        if file.suffix in _TYPES:
            page = Response(file.read_bytes(), media_type=_TYPES[file.suffix])
            app.add_route("/" + file.name.removesuffix("index.html"), page, ["GET"])  # type: ignore[arg-type]
    return app


def _card_calls(review: Review) -> APIRouter:
    router = APIRouter()

    @router.post("/state")
    def state(asked: Asked) -> Any:
        return screen(review, asked.tab)

    @router.post("/decide")
    def decide(asked: Deciding) -> Any:
        shown = review.card(asked.card)._replace(version=asked.version)
        decision = review.decide(Reply(shown, asked.node), Reviewer(asked.reviewer))
        return screen(review, asked.tab) | {"stored": views.decision_of(review, decision)}

    @router.post("/undo")
    def undo(asked: OnRecord) -> Any:
        entries = review.undo(asked.id, asked.reviewer)
        return screen(review, replace(asked.tab, card=int(entries[0]) if len(entries) else None))

    @router.post("/split")
    def split(asked: OnCard) -> Any:
        review.split(asked.card)
        return screen(review, replace(asked.tab, card=asked.card))

    @router.get("/search")
    def search(q: Annotated[str, Query(max_length=500)] = "", under: int = -1, language: str = "en") -> Any:
        return review.codebook.find(q, under, language)

    return router


def _teaching_calls(review: Review) -> APIRouter:
    router = APIRouter()

    @router.post("/preview-rule")
    def preview_rule(asked: Ruling) -> Any:
        return rule_form(review, asked.id, asked.keyword, asked.tab.language)

    @router.post("/add-rule")
    def add_rule(asked: Ruling) -> Any:
        number = review.add_rule(asked.keyword or "", text_and_node(review, asked.id)[1], asked.reviewer)
        return screen(review, asked.tab) | {"stored": {"id": number}}

    @router.post("/remove-rule")
    def remove_rule(asked: OnRecord) -> Any:
        review.remove_rule(asked.id, asked.reviewer)
        return screen(review, asked.tab)

    @router.post("/learn")
    def learn(asked: Asked) -> Any:
        review.learn()
        return screen(review, asked.tab)

    return router


def _download(shown: ReviewState, what: str, suffix: str) -> Response:
    """Read the table and the store afresh, as `sortal export` does: the table may have been written again since."""
    state = ReviewState(shown.path, shown.options, shown.store.path, snapshot=True)
    folder = Path(tempfile.mkdtemp(prefix="sortal-"))
    name = f"{shown.path.stem}-{'reviewed' if what == 'table' else what}.{suffix}"
    try:
        with closing(state.store):
            write_export(state, what, folder / name)
    except BaseException:
        shutil.rmtree(folder)
        raise
    return FileResponse(folder / name, filename=name, background=BackgroundTask(shutil.rmtree, folder))


def _refusal(status: int) -> Any:
    async def refuse(_request: Request, error: Exception) -> Response:
        return JSONResponse({"detail": str(error)}, status)

    return refuse
