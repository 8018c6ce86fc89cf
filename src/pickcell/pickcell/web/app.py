"""The web application: the operator page's files, its commands, and the routes to the records."""

import asyncio
import time
from contextlib import suppress
from http import HTTPStatus
from importlib.metadata import version
from importlib.resources import files
from typing import Protocol

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException as AnyHTTPException

from pickcell.core.errors import ConfigError
from pickcell.core.record import Json
from pickcell.records.database import reading
from pickcell.records.resend import resend
from pickcell.records.search import backlog, rates
from pickcell.web.access import Access, SecurityHeaders
from pickcell.web.gallery import Gallery
from pickcell.web.records_api import AsciiJson, records_router

COMMANDS = ("pause", "resume", "stop", "reset", "release")


class Controls(Protocol):
    """A command returns why it was refused."""

    def state(self) -> Json: ...
    def command(self, name: str) -> str | None: ...
    def empty_bin(self, name: str) -> str | None: ...


def create_app(access: Access, controls: Controls, gallery: Gallery) -> FastAPI:
    # FastAPI's own pages would load scripts from the internet, and its schema would need no token.
    app = FastAPI(title="pickcell", version=version("pickcell"), openapi_url=None, default_response_class=AsciiJson)
    app.add_middleware(SecurityHeaders)
    for kind in (AnyHTTPException, RequestValidationError, ConfigError):
        app.add_exception_handler(kind, _error_reply)

    anybody = [Depends(access.check_host)]
    known = [*anybody, Depends(access.check_token)]
    own_page = [Depends(access.check_own_page), *known]
    app.include_router(_files_router(), dependencies=anybody, include_in_schema=False)
    app.include_router(_state_router(app, controls, gallery), dependencies=known)
    app.include_router(records_router(gallery), dependencies=known)
    app.include_router(_commands_router(access, controls, gallery), dependencies=own_page, include_in_schema=False)
    return app


async def _error_reply(_: Request, error: Exception) -> Response:
    if isinstance(error, AnyHTTPException):
        return AsciiJson({"error": error.detail}, error.status_code)
    if isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        return AsciiJson({"error": f"{problem['loc'][-1]}: {problem['msg']}"}, HTTPStatus.BAD_REQUEST)
    return AsciiJson({"error": str(error)}, HTTPStatus.SERVICE_UNAVAILABLE)


def _files_router() -> APIRouter:
    router = APIRouter()

    def serve(path: str, name: str, media_type: str) -> None:
        content = files(__package__).joinpath(name).read_bytes()

        @router.get(path)
        async def file() -> Response:
            return Response(content, media_type=media_type)

    serve("/", "index.html", "text/html")
    serve("/page.js", "page.js", "text/javascript")
    serve("/page.css", "page.css", "text/css")
    return router


def _state_router(app: FastAPI, controls: Controls, gallery: Gallery) -> APIRouter:
    router = APIRouter()

    @router.get("/state", include_in_schema=False)
    def state() -> Response:
        shown = controls.state()
        # The pick node may not have made the database yet.
        with suppress(ConfigError), reading(gallery.files.database) as database:
            last = gallery.last()
            shown |= rates(database, time.time()) | vars(backlog(database))
            shown |= {"last": last and last.as_dict(), "cameras": list(gallery.rig.cameras)}
        return AsciiJson(shown)

    @router.get("/openapi.json", include_in_schema=False)
    def schema() -> Response:
        return JSONResponse(app.openapi())

    return router


def _commands_router(access: Access, controls: Controls, gallery: Gallery) -> APIRouter:
    router = APIRouter()

    @router.post("/login")
    async def log_in(response: Response) -> Json:
        response.set_cookie(access.cookie_name, access.cookie_value, httponly=True, samesite="strict")
        return {}

    @router.post("/stop")
    async def stop() -> Json:
        # No other route uses asyncio's threads, so a stop never waits for one.
        return _unless_refused(await asyncio.to_thread(controls.command, "stop"))

    @router.post("/emptied")
    def empty_bin(bin: str) -> Json:
        return _unless_refused(controls.empty_bin(bin))

    @router.post("/resend")
    def send_again() -> Json:
        return {"records": resend(gallery.files)}

    @router.post("/{name}")
    def command(name: str) -> Json:
        return _unless_refused(controls.command(name) if name in COMMANDS else "there is no such command")

    return router


def _unless_refused(refusal: str | None) -> Json:
    if refusal:
        raise HTTPException(HTTPStatus.CONFLICT, refusal)
    return {}
