"""The routes that read records and photos."""

import io
import json
from collections.abc import Callable, Iterable, Iterator
from http import HTTPStatus
from itertools import chain, islice
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse

from pickcell.core.errors import ConfigError
from pickcell.core.record import Record
from pickcell.records.database import reading
from pickcell.records.export import as_csv, as_json_lines
from pickcell.records.search import Found, Search, find, moment, photos_of
from pickcell.web.gallery import Gallery

_LISTED = 50
_LINES_A_CHUNK = 200
_PICTURE_QUALITY = 88
_MEDIA_TYPES = {"jpg": "image/jpeg", "png": "image/png"}


class AsciiJson(JSONResponse):
    """The same text as in the journal, whatever characters a barcode holds."""

    def render(self, content: object) -> bytes:
        return json.dumps(content).encode()


def _search(barcode: str = "", since: str = "", until: str = "", set_aside: str | None = None) -> Search:
    try:
        return Search(barcode, set_aside=set_aside is not None, since=moment(since), until=moment(until, end=True))
    except ConfigError as error:
        raise HTTPException(HTTPStatus.BAD_REQUEST, str(error)) from None


_SearchQuery = Annotated[Search, Depends(_search)]


def records_router(gallery: Gallery) -> APIRouter:
    router = APIRouter()
    path = gallery.files.database

    def newest(item_id: str) -> Found:
        with reading(path) as database:
            found = next(find(database, Search(id=item_id)), None)
        if not found or not item_id:
            raise HTTPException(HTTPStatus.NOT_FOUND, "there is no such record")
        return found

    def export(search: Search, lines_of: Callable[[Iterable[Found]], Iterator[str]], media_type: str) -> Response:
        def chunks() -> Iterator[str]:
            with reading(path) as database:
                lines = lines_of(find(database, search, newest_first=False))
                while chunk := "".join(islice(lines, _LINES_A_CHUNK)):
                    yield chunk

        rest = chunks()
        # Taking the first now turns a database that cannot be read into an error reply.
        whole = chain([next(rest, "")], rest)
        return StreamingResponse(whole, media_type=media_type, headers={"Content-Disposition": "attachment"})

    @router.get("/api/records/{id:path}/images/{camera}", response_class=Response)
    def photo(id: str, camera: str, request: Request) -> Response:
        """One camera's photo of the item, as it is stored."""
        # The router decodes the path first, and so takes an id that holds these letters for such a request.
        if b"/images/" not in request.scope["raw_path"]:
            return record(f"{id}/images/{camera}")
        found = newest(id)
        with reading(path) as database:
            stored = photos_of(database, found).get(camera)
        if not stored:
            raise HTTPException(HTTPStatus.NOT_FOUND, "there is no such picture")
        return Response(stored.data, media_type=_MEDIA_TYPES[stored.format])

    @router.get("/api/records/{id:path}", response_model=Record)
    def record(id: str) -> Response:
        """The record of the newest finished item with this id."""
        return AsciiJson(newest(id).record.as_dict())

    @router.get("/search", include_in_schema=False)
    def search(query: _SearchQuery) -> Response:
        with reading(path) as database:
            return AsciiJson({"records": [found.as_dict() for found in islice(find(database, query), _LISTED)]})

    @router.get("/records.csv", include_in_schema=False)
    def export_csv(query: _SearchQuery) -> Response:
        return export(query, as_csv, "text/csv")

    @router.get("/records.jsonl", include_in_schema=False)
    def export_json(query: _SearchQuery) -> Response:
        return export(query, as_json_lines, "text/plain")

    @router.get("/view.jpg", include_in_schema=False)
    def last_view(view: str) -> Response:
        last = gallery.last()
        picture = last and gallery.picture(last, view)
        if not picture:
            raise HTTPException(HTTPStatus.NOT_FOUND, "there is no such picture")
        file = io.BytesIO()
        picture.save(file, "JPEG", quality=_PICTURE_QUALITY)
        return Response(file.getvalue(), media_type="image/jpeg")

    return router
