"""The FastAPI application that both services extend, with every request guarded in pure ASGI."""

import contextlib
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.openapi.docs import get_swagger_ui_html
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import Message, Receive, Scope, Send

from linkadapt.api.limits import MAX_BODY_BYTES
from linkadapt.api.problem import Problem
from linkadapt.errors import UserError
from linkadapt.web.access import Access, carries_token, host_allowed, same_origin
from linkadapt.web.body import Bodies, check_json
from linkadapt.web.problems import describe_problems, problem_response

# Probes carry no token, and learn nothing but whether the service is up.
PROBES = ("/healthz", "/readyz")
FORESEEN = (UserError, HTTPException, RequestValidationError)
JSON = (b"content-type", b"application/json")


class Service(FastAPI):
    """`access` defaults to the environment's; `body_limit(path)` gives the largest body in bytes.

    `shortcuts[path]` serves that POST from its raw body to raw JSON, past FastAPI's routing and
    validation, which cost more than a decision does. It must validate the body itself.
    """

    def __init__(
        self,
        *,
        access: Access | None = None,
        body_limit: Callable[[str], int] = lambda path: MAX_BODY_BYTES,
        **options: Any,
    ) -> None:
        super().__init__(version=version("linkadapt"), docs_url=None, redoc_url=None, **options)
        access = access or Access.from_environment()
        self.shortcuts: dict[str, Callable[[bytes], Awaitable[bytes]]] = {}
        self._token = (access.secret or "").encode()
        self._allowed_hosts = access.allowed_hosts
        self._body_limit = body_limit
        self._bodies = Bodies()
        for kind in (*FORESEEN, Exception):
            self.add_exception_handler(kind, _handle)
        self.add_api_route("/docs", self._docs, include_in_schema=False)
        self.mount("/docs-assets", StaticFiles(packages=[("fastapi_offline", "static")]))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await super().__call__(scope, receive, send)
        headers, path, body = dict(scope["headers"]), scope["path"], b""
        try:
            self._admit(path, headers)
            if scope.get("method") in ("POST", "PUT", "PATCH"):
                declared = headers.get(b"content-length", b"0")
                body = await self._bodies.read(receive, declared, self._body_limit(path))
                if scope["method"] == "POST" and (shortcut := self.shortcuts.get(path)):
                    reply = await shortcut(body)
                    sized = [JSON, (b"content-length", b"%d" % len(reply))]
                    await send({"type": "http.response.start", "status": 200, "headers": sized})
                    return await send({"type": "http.response.body", "body": reply})
                if body:
                    check_json(body)
                    # `curl -d` calls JSON a form. The Origin check is what keeps real forms out.
                    scope["headers"] = list((headers | dict([JSON])).items())
                receive = _replay(body, receive)
            await super().__call__(scope, receive, send)
        except FORESEEN as error:
            await problem_response(error)(scope, receive, send)
        except ClientDisconnect:
            pass
        except Exception as error:
            if path in self.shortcuts:  # FastAPI has answered for its own routes
                with contextlib.suppress(RuntimeError):
                    await problem_response(error)(scope, receive, send)
            raise
        finally:
            self._bodies.held_bytes -= len(body)

    def openapi(self) -> dict[str, Any]:
        spec = super().openapi()
        describe_problems(spec)
        spec["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        spec["security"] = [{}, {"token": []}]  # needed only where LINKADAPT_TOKEN is set
        return spec

    def _admit(self, path: str, headers: dict[bytes, bytes]) -> None:
        host = headers.get(b"host", b"localhost")
        if b"origin" in headers and not same_origin(headers[b"origin"], host):
            raise Problem(403, "Origin: pages of other sites may not call this service.")
        if self._token:
            if not carries_token(headers.get(b"authorization", b""), self._token) and (
                path not in PROBES
            ):
                raise HTTPException(
                    401,
                    "Authorization: send 'Bearer' and the service's LINKADAPT_TOKEN. "
                    "In a browser, give the token as the password, with any user name.",
                    {"WWW-Authenticate": 'Basic realm="linkadapt"'},
                )
        elif not host_allowed(host, self._allowed_hosts):
            raise Problem(
                403,
                "Host: this service does not go by that name. "
                "Add the name to LINKADAPT_ALLOWED_HOSTS, or set LINKADAPT_TOKEN.",
            )

    async def _docs(self) -> Response:
        return get_swagger_ui_html(
            openapi_url="openapi.json",
            title=self.title,
            swagger_js_url="docs-assets/swagger-ui-bundle.js",
            swagger_css_url="docs-assets/swagger-ui.css",
            swagger_favicon_url="docs-assets/favicon.png",
            swagger_ui_parameters={"validatorUrl": None},
        )


async def _handle(connection: HTTPConnection, error: Exception) -> Response:
    if isinstance(error, HTTPException) and error.detail in ("Not Found", "Method Not Allowed"):
        error.detail += ": /docs lists the routes and their methods."
    return problem_response(error)


def _replay(body: bytes, receive: Receive) -> Receive:
    waiting: list[Message] = [{"type": "http.request", "body": body}]

    async def again() -> Message:
        return waiting.pop() if waiting else await receive()

    return again
