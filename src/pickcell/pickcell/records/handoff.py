"""Posts one record to the warehouse system."""

import asyncio
import ssl
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote

import httpx

from pickcell.config.services import Handoff, read_secret
from pickcell.core.errors import ConfigError

_LONGEST_QUOTE = 200


@dataclass(frozen=True)
class Reply:
    status: int
    """0 if none came."""
    text: str
    retry_after: str = ""


def idempotency_key(item_id: str, id_use: int) -> str:
    """A quoted string, as the IETF's draft asks. An item with a reused id must not look like a duplicate."""
    key = quote(item_id, safe="")
    return f'"{key}"' if id_use == 1 else f'"{key};{id_use}"'


class Sender:
    """Redirects are not followed, so the secret goes to the configured host alone."""

    def __init__(self, handoff: Handoff) -> None:
        self._handoff = handoff
        self._secret = read_secret(handoff.secret_file)
        headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
        if self._secret:
            headers["Authorization"] = f"Bearer {self._secret}"
        try:
            # The secret may go to this computer in plain text, so that never takes a proxy.
            self._client = httpx.AsyncClient(
                headers=headers, verify=ssl.create_default_context(), timeout=None, trust_env=not handoff.is_local
            )
        except (ImportError, ValueError, httpx.InvalidURL):
            raise ConfigError("handoff: a proxy in HTTP_PROXY, HTTPS_PROXY or ALL_PROXY must be an HTTP one") from None
        # httpx times each read, so a reply that drips would never time out. asyncio can time the whole exchange.
        self._loop = asyncio.Runner(loop_factory=asyncio.new_event_loop)

    def post(self, key: str, record: str) -> Reply:
        return self._loop.run(self._post(key, record))

    def close(self) -> None:
        self._loop.run(self._client.aclose())
        self._loop.close()

    async def _post(self, key: str, record: str) -> Reply:
        response = None
        body = b""
        self._client.cookies.clear()
        # OSError covers the deadline, and TLS errors that httpx lets through.
        try:
            request = self._client.stream("POST", self._handoff.url, content=record, headers={"Idempotency-Key": key})
            async with asyncio.timeout(self._handoff.timeout_s), request as response:
                if not response.is_success:
                    with suppress(StopAsyncIteration):
                        body = await anext(response.aiter_raw())
        except (OSError, httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            if response is None:
                return Reply(0, f"no answer: {self._quoted(str(error)) or 'timed out'}")
        assert response is not None
        text = f"HTTP {response.status_code} {self._quoted(body.decode(errors='replace'))}"
        return Reply(response.status_code, text.strip(), response.headers.get("Retry-After", ""))

    def _quoted(self, text: str) -> str:
        if self._secret:
            text = text.replace(self._secret, "(the secret)")
        return " ".join(text.split())[:_LONGEST_QUOTE]
