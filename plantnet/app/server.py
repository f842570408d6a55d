"""Serves the page, and answers it and other programs from a `Predictor`. It keeps no upload."""

import base64
import io
import ipaddress
import socket
from collections.abc import Awaitable, Callable
from dataclasses import replace
from urllib.parse import urlsplit

import anyio
import msgspec
from starlette.applications import Starlette
from starlette.datastructures import Headers, UploadFile
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from plantnet.app.about import PAGE, describe, manifest
from plantnet.inference.explain import preview
from plantnet.inference.predictor import Predictor
from plantnet.inference.results import as_json
from plantnet.parallel import cores
from plantnet.photos.decode import UnreadablePhoto
from plantnet.photos.origin import read_origin

EVERY_ADDRESS = ("0.0.0.0", "::")
FORM_OVERHEAD = 2**16
# Not Python's guess, which on Windows comes from the registry and can call a script plain text.
MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".png": "image/png",
}
ALWAYS_FRESH = {"Cache-Control": "no-cache"}

Endpoint = Callable[[Request], Awaitable[Response]]


def build_server(predictor: Predictor, host: str, title: str | None = None) -> Starlette:
    about = describe(predictor.runs, on_phone=False, title=title)
    at_once = anyio.CapacityLimiter(cores())  # a decoded photo can take a gigabyte

    async def predict(request: Request) -> Response:
        async with request.form() as form:
            uploads = [part for _, part in form.multi_items() if isinstance(part, UploadFile)]
            names = [upload.filename for upload in uploads]
            contents = [await upload.read() for upload in uploads]
        if not uploads:
            raise HTTPException(400, "Send photos as a form, as with: curl -F photo=@leaf.jpg\n")
        results = await anyio.to_thread.run_sync(
            list, predictor.predict_all(contents), limiter=at_once
        )
        named = [replace(result, path=name) for result, name in zip(results, names, strict=True)]
        return JSONResponse([as_json(result) for result in named])

    async def answer(request: Request) -> Response:
        content = await request.body()
        reading = await anyio.to_thread.run_sync(_reading, predictor, content, limiter=at_once)
        return JSONResponse({"model": about.id, **reading})

    routes = [
        Route("/predict", predict, methods=["POST"]),
        Route("/answer", answer, methods=["POST"]),
        Route("/about.json", _fixed(msgspec.json.encode(about), "application/json")),
        Route("/manifest.json", _fixed(manifest(about), "application/json")),
        Route("/", _fixed((PAGE / "index.html").read_bytes(), "text/html")),
    ]
    for file in PAGE.rglob("*"):
        if file.suffix in MEDIA_TYPES:
            endpoint = _fixed(file.read_bytes(), MEDIA_TYPES[file.suffix])
            routes.append(Route(f"/{file.relative_to(PAGE).as_posix()}", endpoint))
    limit = about.max_megabytes * 2**20 + FORM_OVERHEAD
    return Starlette(
        routes=routes, middleware=[Middleware(_OwnNamesOnly, host)], max_body_size=limit
    )


def _fixed(content: bytes, media_type: str) -> Endpoint:
    async def endpoint(_: Request) -> Response:
        return Response(content, media_type=media_type, headers=ALWAYS_FRESH)

    return endpoint


def _reading(predictor: Predictor, content: bytes) -> dict[str, object]:
    """A `Reading` of page/types.js."""
    jpeg = io.BytesIO()
    try:
        preview(content).save(jpeg, "JPEG", quality=85)
        result, maps = predictor.predict_with_heat(content)
    except UnreadablePhoto as error:
        return {"error": str(error)}
    answer = {
        "probabilities": list(result.probabilities.values()),
        "reason": result.reason,
        "novelty": result.novelty,
        "heat": maps[result.label].tolist(),
    }
    picture = base64.b64encode(jpeg.getvalue()).decode()
    return {"answer": answer, "origin": vars(read_origin(content)), "preview": picture}


class _OwnNamesOnly:
    """Refuses other sites' pages, also one whose name has been pointed at this computer."""

    def __init__(self, app: ASGIApp, host: str) -> None:
        self._app = app
        self._any_address = host in EVERY_ADDRESS
        self._names = {host.lower()}
        if self._any_address or host in ("127.0.0.1", "::1", "localhost"):
            self._names |= {"127.0.0.1", "::1", "localhost"}
        if self._any_address:
            computer = socket.gethostname().lower()
            self._names |= {computer, f"{computer.partition('.')[0]}.local"}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or self._allows(Headers(scope=scope)):
            await self._app(scope, receive, send)
        else:
            message = "This server answers only for the name that it was given with --host.\n"
            await PlainTextResponse(message, 400)(scope, receive, send)

    def _allows(self, headers: Headers) -> bool:
        host = headers.get("host", "")
        if "origin" in headers and headers["origin"].partition("://")[2] != host:
            return False
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or (self._any_address and bool(ipaddress.ip_address(name)))
        except ValueError:
            return False
