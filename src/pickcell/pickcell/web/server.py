"""Serves the operator page and what it asks for."""

import hmac
import io
import json
import sqlite3
import threading
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from itertools import islice
from typing import Protocol, Self
from urllib.parse import parse_qsl, urlsplit

from pickcell.config.services import Page
from pickcell.core.errors import ConfigError
from pickcell.core.record import Json
from pickcell.records.database import reading
from pickcell.records.export import as_csv, as_json_lines
from pickcell.records.outbox import backlog, send_again
from pickcell.records.search import Search, find, moment, rates
from pickcell.web.gallery import Gallery

COMMANDS = ("pause", "resume", "stop", "reset", "release")
_FILES = {"/": "index.html", "/page.js": "page.js", "/page.css": "page.css"}
_TYPES = {"html": "text/html", "js": "text/javascript", "css": "text/css", "csv": "text/csv", "jsonl": "text/plain"}
_EXPORTS = {"/records.csv": as_csv, "/records.jsonl": as_json_lines}
_POLICY = "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
_LISTED = 50


class Controls(Protocol):
    """A command returns why it was refused."""

    def state(self) -> Json: ...
    def command(self, name: str) -> str | None: ...
    def emptied(self, name: str) -> str | None: ...


class PageServer(ThreadingHTTPServer):
    def __init__(self, page: Page, token: str | None, controls: Controls, gallery: Gallery) -> None:
        super().__init__((str(page.address), page.port), _Handler)
        self.token, self.controls, self.gallery, self.address = token, controls, gallery, str(page.address)
        self.cookie = f"pickcell_{self.server_port}={hmac.new((token or '').encode(), b'page', 'sha256').hexdigest()}"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.2], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: PageServer
    timeout, wbufsize, protocol_version = 20, -1, "HTTP/1.1"

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_: object, **__: object) -> None:
        """The page asks every second."""

    def do_GET(self) -> None:
        path, _, text = self.path.partition("?")
        query = dict(parse_qsl(text))
        try:
            if not self._is_for_us():
                self._reply({"error": "use the address that the cell listens on"}, HTTPStatus.FORBIDDEN)
            elif name := _FILES.get(path):
                self._send([files(__package__).joinpath(name).read_bytes()], _text_type(name))
            elif not self._is_known():
                self._reply({"error": "enter the token"}, HTTPStatus.UNAUTHORIZED)
            elif path == "/state":
                self._reply(self.server.controls.state() | self._figures())
            elif path == "/view.jpg":
                self._picture(query.get("view", ""))
            elif path == "/search" or path in _EXPORTS:
                self._records(path, query)
            else:
                self._reply({"error": "there is no such page"}, HTTPStatus.NOT_FOUND)
        except ConfigError as error:
            self._reply({"error": str(error)}, HTTPStatus.BAD_REQUEST)

    def do_POST(self) -> None:
        """Another site cannot send this header without asking first, and is never allowed to."""
        path, _, text = self.path.partition("?")
        name, self.close_connection = path.removeprefix("/"), True
        origin = self.headers.get("Origin")
        foreign = origin is not None and origin.partition("://")[2] != self.headers.get("Host")
        if not self._is_for_us() or foreign or self.headers.get("X-Pickcell") != "page":
            return self._reply({"error": "only the cell's own page may ask for this"}, HTTPStatus.FORBIDDEN)
        if not self._is_known():
            return self._reply({"error": "the token is wrong"}, HTTPStatus.UNAUTHORIZED)
        if name == "login":
            return self._reply({}, headers={"Set-Cookie": f"{self.server.cookie}; HttpOnly; SameSite=Strict; Path=/"})
        refusal = self._obey(name, dict(parse_qsl(text)))
        return self._reply({"error": refusal} if refusal else {}, HTTPStatus.CONFLICT if refusal else HTTPStatus.OK)

    def _obey(self, name: str, query: Mapping[str, str]) -> str | None:
        if name in COMMANDS:
            return self.server.controls.command(name)
        if name == "emptied":
            return self.server.controls.emptied(query.get("bin", ""))
        if name != "resend":
            return "there is no such command"
        try:
            with reading(self.server.gallery.database) as database:
                send_again(database)
        except (ConfigError, sqlite3.Error) as error:
            return str(error)
        return None

    def _is_for_us(self) -> bool:
        """Another site can point a name of its own at this computer. Without a token, nothing else keeps it out."""
        with suppress(ValueError):
            host = urlsplit("//" + self.headers.get("Host", "")).hostname
            return bool(self.server.token) or host in ("localhost", self.server.address)
        return False

    def _is_known(self) -> bool:
        offers = [(part.strip(), self.server.cookie) for part in self.headers.get("Cookie", "").split(";")]
        offers.append((self.headers.get("Authorization", ""), f"Bearer {self.server.token}"))
        return not self.server.token or any(hmac.compare_digest(a.encode(), b.encode()) for a, b in offers)

    def _figures(self) -> Json:
        with suppress(ConfigError, sqlite3.Error), reading(self.server.gallery.database) as database:
            shown = {"last": self.server.gallery.last(), "cameras": list(self.server.gallery.rig.cameras)}
            return rates(database, time.time()) | backlog(database) | shown
        return {}

    def _picture(self, view: str) -> None:
        gallery = self.server.gallery
        if not (record := gallery.last()) or not (picture := gallery.picture(record, view)):
            return self._reply({"error": "there is no such picture"}, HTTPStatus.NOT_FOUND)
        picture.save(file := io.BytesIO(), "JPEG", quality=88)
        return self._send([file.getvalue()], "image/jpeg")

    def _records(self, path: str, query: Mapping[str, str]) -> None:
        since, until = moment(query.get("since")), moment(query.get("until"), end=True)
        search = Search(query.get("barcode"), set_aside="set_aside" in query, since=since, until=until)
        with reading(self.server.gallery.database) as database:
            if path == "/search":
                return self._reply({"records": list(islice(find(database, search), _LISTED))})
            lines = _EXPORTS[path](find(database, search, newest_first=False))
            return self._send(map(str.encode, lines), _text_type(path), headers={"Content-Disposition": "attachment"})

    def _reply(self, body: Json, status: HTTPStatus = HTTPStatus.OK, headers: Mapping[str, str] | None = None) -> None:
        self._send([json.dumps(body).encode()], "application/json", status, headers)

    def _send(
        self, parts: Iterable[bytes], kind: str, status: int = HTTPStatus.OK, headers: Mapping[str, str] | None = None
    ) -> None:
        """In chunks, so that a download that is cut short is seen to be."""
        self.send_response(status)
        usual = {"Content-Type": kind, "Content-Security-Policy": _POLICY, "X-Content-Type-Options": "nosniff"}
        usual |= {"Cache-Control": "no-store", "Cross-Origin-Resource-Policy": "same-origin"}
        usual |= {"Transfer-Encoding": "chunked"} | ({"Connection": "close"} if self.close_connection else {})
        for name, value in (usual | dict(headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        for part in parts:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(part), part))
        self.wfile.write(b"0\r\n\r\n")


def _text_type(name: str) -> str:
    return f"{_TYPES[name.rpartition('.')[2]]}; charset=utf-8"
