"""The HTTP API: classify, search the taxonomy, health, and a page that describes them."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.resources import files
from typing import Annotated, Any

from fastapi import FastAPI, HTTPException, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse, Response
from starlette.requests import ClientDisconnect

from sortal import __version__
from sortal.core.threads import thread_count
from sortal.errors import InputError
from sortal.messages import Messages, script
from sortal.taxonomy import NodeSearch, Taxonomy
from sortal.web.serve_answers import Service, validation_message
from sortal.web.serve_schemas import Ancestor, ClassifyRequest, ErrorBody, Health, Language, Node, Nodes, Results, say

_SMALL_BODY = 4096  # Answered at once, so that single texts never queue behind batches.
_MOST_WAITING_BODIES = 16  # How many bodies of the largest size may wait for a thread.
_PAGE = {
    "/docs": ("sortal.web", "serve_page/index.html", "text/html"),
    "/docs/script.js": ("sortal.web", "serve_page/script.js", "text/javascript"),
    "/docs/style.css": ("sortal.web", "serve_page/style.css", "text/css"),
    "/docs/icon.svg": ("sortal.web", "serve_page/icon.svg", "image/svg+xml"),
    "/docs/page.css": ("sortal.reporting", "templates/page.css", "text/css"),
}
_REFUSALS = {
    413: say("about_413"),
    422: say("about_422"),
    503: say("about_503"),
}


def serve_app(service: Service) -> FastAPI:
    """The application, already warm, to be wrapped in a `Guard`."""
    app = FastAPI(
        title="Sortal",
        version=__version__,
        description="Codes short descriptions of goods and services into a taxonomy.",
        docs_url=None,  # FastAPI's own pages load their scripts from the network.
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    _add_classify(app, service)
    _add_lookups(app, service)
    _add_page(app, service.language)
    for kind_of_error in (InputError, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(kind_of_error, partial(_refuse, service.say))
    app.openapi()["components"]["schemas"] |= _request_schemas()
    service.warm_up()
    return app


def _add_page(app: FastAPI, language: str) -> None:
    messages = Messages("serve", language)
    translations = {say(key): phrase for key, phrase in messages.phrases.items() if key.startswith("about_")}
    words = {"language": messages.language, "phrases": messages.phrases, "translations": translations}
    pages = {
        path: Response(files(package).joinpath(file).read_bytes(), media_type=kind)
        for path, (package, file, kind) in _PAGE.items()
    }
    pages["/docs/words.js"] = Response(f"{script()}export default {json.dumps(words)};", media_type="text/javascript")
    for path, page in (pages | {"/": RedirectResponse("docs")}).items():
        app.add_route(path, page, ["GET"], include_in_schema=False)  # type: ignore[arg-type]


def _add_classify(app: FastAPI, service: Service) -> None:
    """The body is read here, not by FastAPI, so that a batch is parsed once and off the event loop."""
    pool, waiting = ThreadPoolExecutor(thread_count(service.threads)), 0
    names = service.model.taxonomy.names_in(service.language)
    example = {"texts": [names[len(names) // 2].as_py()], "top": 2, "explain": True}
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/ClassifyRequest"}, "example": example}}

    @app.post(
        "/classify",
        description=say("about_classify"),
        response_model=Results,
        responses=_refusals(*_REFUSALS),
        openapi_extra={"requestBody": {"required": True, "content": content}},
    )
    async def classify(request: Request) -> Response:
        nonlocal waiting
        body = await request.body()
        if len(body) <= _SMALL_BODY and service.is_quick(asked := service.read(body)):
            return Response(service.answer(asked), media_type="application/json")
        if waiting > _MOST_WAITING_BODIES * service.max_bytes:
            raise HTTPException(503, service.say("about_503"), {"Retry-After": "1"})
        waiting += len(body)
        try:
            answer = await asyncio.wrap_future(pool.submit(lambda: service.answer(service.read(body))))
        finally:
            waiting -= len(body)
        return Response(answer, media_type="application/json")


def _add_lookups(app: FastAPI, service: Service) -> None:
    tree = service.model.taxonomy
    index = NodeSearch(tree)

    @app.get("/taxonomy/search", description=say("about_search"), responses=_refusals(422))
    def search(
        q: Annotated[str, Query(max_length=500, description=say("about_query"))],
        limit: Annotated[int, Query(ge=1, le=200, description=say("about_limit"))] = 20,
        language: Annotated[Language | None, Query(description=say("about_search_language"))] = None,
    ) -> Nodes:
        return Nodes(results=[_node(tree, node, language or service.language) for node in index.find(q, limit)])

    @app.get("/health", description=say("about_health"))
    async def health() -> Health:
        limits: dict[str, Any] = {"max_texts": service.max_texts, "max_bytes": service.max_bytes}
        return Health(
            status="ok", version=app.version, model=service.name, nodes=len(tree), levels=tree.depth, **limits
        )


def _node(tree: Taxonomy, node: int, language: str) -> Node:
    names = tree.names_in(language)
    *above, own = (Ancestor(code=tree.codes[step].as_py(), name=names[step].as_py()) for step in tree.path(node))
    return Node(code=own.code, name=own.name, level=len(above) + 1, leaf=bool(tree.is_leaf[node]), path=above)


def _refusals(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": ErrorBody, "description": _REFUSALS[status]} for status in statuses}


def _request_schemas() -> dict[str, Any]:
    schema = ClassifyRequest.model_json_schema(ref_template="#/components/schemas/{model}")
    return {"ClassifyRequest": schema, **schema.pop("$defs")}


async def _refuse(say: Messages, _request: Request, error: Exception) -> Response:
    detail = validation_message(error.errors(), say) if isinstance(error, RequestValidationError) else str(error)
    return JSONResponse({"detail": detail}, 422)
