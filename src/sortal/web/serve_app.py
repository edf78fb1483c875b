"""The HTTP API: classify, search the taxonomy, health, and a page that describes them."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from importlib.resources import files
from typing import Annotated, Any

from fastapi import FastAPI, HTTPException, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse, Response
from starlette.requests import ClientDisconnect

from sortal.core.threads import thread_count
from sortal.errors import InputError
from sortal.taxonomy import NodeSearch, Taxonomy
from sortal.web.serve_answers import Service, validation_message
from sortal.web.serve_schemas import Ancestor, ClassifyRequest, Health, Language, Node, Nodes, Refusal, Results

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
    413: "Too many bytes or texts.",
    422: "The request is malformed.",
    503: "Too many batches are waiting. Try again shortly.",
}


def serve_app(service: Service) -> FastAPI:
    """The application, already warm, to be wrapped in a `Guard`."""
    app = FastAPI(
        title="Sortal",
        version=version("sortal"),
        description="Codes short descriptions of goods and services into a taxonomy.",
        docs_url=None,  # FastAPI's own pages load their scripts from the network.
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    _add_classify(app, service)
    _add_lookups(app, service)
    for path, (package, file, kind) in _PAGE.items():
        page = Response(files(package).joinpath(file).read_bytes(), media_type=kind)
        app.add_route(path, page, ["GET"], include_in_schema=False)  # type: ignore[arg-type]
    app.add_route("/", RedirectResponse("docs"), ["GET"], include_in_schema=False)  # type: ignore[arg-type]
    for kind_of_error in (InputError, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(kind_of_error, _refuse)
    app.openapi()["components"]["schemas"] |= _request_schemas()
    service.warm_up()
    return app


def _add_classify(app: FastAPI, service: Service) -> None:
    """The body is read here, not by FastAPI, so that a batch is parsed once and off the event loop."""
    pool, waiting = ThreadPoolExecutor(thread_count(service.threads)), 0
    names = service.model.taxonomy.names_in(service.language)
    example = {"texts": [names[len(names) // 2].as_py()], "top": 2, "explain": True}
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/ClassifyRequest"}, "example": example}}

    @app.post(
        "/classify",
        response_model=Results,
        responses=_refusals(*_REFUSALS),
        openapi_extra={"requestBody": {"required": True, "content": content}},
    )
    async def classify(request: Request) -> Response:
        """Code texts. The answers are those of `sortal classify` with the same options."""
        nonlocal waiting
        body = await request.body()
        if len(body) <= _SMALL_BODY and service.is_quick(asked := service.read(body)):
            return Response(service.answer(asked), media_type="application/json")
        if waiting > _MOST_WAITING_BODIES * service.max_bytes:
            raise HTTPException(503, _REFUSALS[503], {"Retry-After": "1"})
        waiting += len(body)
        try:
            answer = await asyncio.wrap_future(pool.submit(lambda: service.answer(service.read(body))))
        finally:
            waiting -= len(body)
        return Response(answer, media_type="application/json")


def _add_lookups(app: FastAPI, service: Service) -> None:
    tree = service.model.taxonomy
    index = NodeSearch(tree)

    @app.get("/taxonomy/search", responses=_refusals(422))
    def search(
        q: Annotated[
            str, Query(max_length=500, description="A code, or the beginnings of words. Accents are ignored.")
        ],
        limit: Annotated[int, Query(ge=1, le=200, description="The most nodes to give.")] = 20,
        language: Annotated[Language | None, Query(description="The language of names.")] = None,
    ) -> Nodes:
        """Find nodes by code, name or everyday word."""
        return Nodes(results=[_node(tree, node, language or service.language) for node in index.find(q, limit)])

    @app.get("/health")
    async def health() -> Health:
        """Say which model is served. The server answers nothing until it is ready."""
        limits: dict[str, Any] = {"max_texts": service.max_texts, "max_bytes": service.max_bytes}
        return Health(
            status="ok", version=app.version, model=service.name, nodes=len(tree), levels=tree.depth, **limits
        )


def _node(tree: Taxonomy, node: int, language: str) -> Node:
    names = tree.names_in(language)
    *above, own = (Ancestor(code=tree.codes[step].as_py(), name=names[step].as_py()) for step in tree.path(node))
    return Node(code=own.code, name=own.name, level=len(above) + 1, leaf=bool(tree.is_leaf[node]), path=above)


def _refusals(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Refusal, "description": _REFUSALS[status]} for status in statuses}


def _request_schemas() -> dict[str, Any]:
    schema = ClassifyRequest.model_json_schema(ref_template="#/components/schemas/{model}")
    return {"ClassifyRequest": schema, **schema.pop("$defs")}


async def _refuse(_request: Request, error: Exception) -> Response:
    detail = validation_message(error.errors()) if isinstance(error, RequestValidationError) else str(error)
    return JSONResponse({"detail": detail}, 422)
