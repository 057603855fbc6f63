"""Requests to one controller over HTTP or /stream, with timeouts and safe retries."""

import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

import httpx
import orjson

from linkadapt.api import Problem
from linkadapt.client.stream import Refused, Stream
from linkadapt.errors import InputError
from linkadapt.web.access import Access, clean_token, is_loopback

T = TypeVar("T")

FIRST_PAUSE_S = 0.1
# The service's Retry-After.
BUSY_PAUSE_S = 1.0


class Link:
    """Every failure is a `Problem`; one that got no answer has status 503, or 504 if timed out."""

    def __init__(self, url: str, token: str | None, timeout_s: float, retries: int) -> None:
        base = _parse(url)
        self.url = str(base).rstrip("/")
        token = clean_token(token) if token else Access.from_environment().secret
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._timeout_s, self._retries = timeout_s, retries
        self._http = httpx.Client(
            base_url=base,
            headers={"Content-Type": "application/json", **self._headers},
            timeout=timeout_s,
            # Loading certificates is slow, and plain HTTP has no use for them.
            verify=base.scheme == "https",
            # A proxy cannot reach this machine's loopback, nor a bare name such as Compose's.
            trust_env="." in base.host and not is_loopback(base.host),
        )
        self._stream: Stream | None = None
        self._stream_lock = threading.Lock()

    def request(self, method: str, path: str, body: bytes = b"", repeatable: bool = True) -> bytes:
        """Unless `repeatable`, the request is resent only when it certainly had no effect."""
        return self._retry(lambda: self._request(method, path, body), repeatable)

    def json(self, method: str, path: str, body: bytes = b"", repeatable: bool = True) -> Any:
        try:
            return orjson.loads(self.request(method, path, body, repeatable))
        except orjson.JSONDecodeError:
            raise self._problem(502, b"") from None

    def exchange(self, message: bytes) -> Any:
        """One step over /stream."""
        return self._retry(lambda: self._exchange(message), True)

    def close(self) -> None:
        self._http.close()
        self._drop_stream()

    def _retry(self, attempt: Callable[[], T], repeatable: bool) -> T:
        failures = 0
        while True:
            try:
                return attempt()
            except Problem as problem:
                again = problem.status == 429 or (problem.status == 503 and repeatable)
                if not again or failures >= self._retries:
                    raise
                pause_s = BUSY_PAUSE_S
            except (httpx.TimeoutException, TimeoutError) as error:
                # Not resent: the caller's time is spent, and more load would not help.
                detail = f"The controller at {self.url} gave no answer in {self._timeout_s:g} s."
                raise Problem(504, detail) from error
            except (httpx.TransportError, OSError) as error:
                again = repeatable or isinstance(error, httpx.ConnectError)
                if not again or failures >= self._retries:
                    raise Problem(
                        503,
                        f"Cannot reach the controller at {self.url}: {str(error).rstrip('.')}. "
                        "Check the URL, or start one with `linkadapt controller`.",
                    ) from error
                pause_s = min(FIRST_PAUSE_S * 2**failures, BUSY_PAUSE_S)
            failures += 1
            time.sleep(pause_s)

    def _request(self, method: str, path: str, body: bytes) -> bytes:
        response = self._http.request(method, path, content=body)
        if not response.is_success:
            raise self._problem(response.status_code, response.content)
        return response.content

    def _exchange(self, message: bytes) -> Any:
        with self._stream_lock:
            try:
                if self._stream is None:
                    url = "ws" + self.url.removeprefix("http") + "/stream"
                    self._stream = Stream(url, self._headers, self._timeout_s)
                reply = orjson.loads(self._stream.exchange(message))
            except Refused as refusal:
                raise self._problem(refusal.status, refusal.body) from None
            except BaseException:
                # A late reply must never be taken for the answer to the next step.
                self._drop_stream()
                raise
        if "status" in reply:
            raise Problem.from_document(reply)
        return reply

    def _drop_stream(self) -> None:
        if self._stream:
            self._stream.close()
        self._stream = None

    def _problem(self, status: int, body: bytes) -> Problem:
        try:
            return Problem.from_document(orjson.loads(body))
        except (ValueError, TypeError, AttributeError):
            return Problem(status, f"{self.url} did not answer as a linkadapt controller does.")


def _parse(url: str) -> httpx.URL:
    try:
        base = httpx.URL(url)
        plain = not (base.userinfo or base.query or base.fragment) and (base.port or 0) < 2**16
        if base.scheme in ("http", "https") and base.host and plain:
            return base
    except httpx.InvalidURL:
        pass
    # The URL is not repeated, since it may hold a secret.
    raise InputError(
        "The controller's URL must look like http://127.0.0.1:8000. "
        "A token goes in LINKADAPT_TOKEN, never in the URL."
    )
