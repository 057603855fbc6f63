"""/decide, /feedback, /step and /stream: one code path from bytes to bytes."""

import logging
from collections.abc import Awaitable, Callable
from time import perf_counter
from typing import Annotated, Any

import orjson
from fastapi import Request, Response, WebSocket, WebSocketDisconnect

from linkadapt.api.limits import MAX_BODY_BYTES
from linkadapt.api.steps import (
    EXAMPLE_ID,
    Decide,
    Decision,
    Feedback,
    FeedbackReply,
    Step,
    StepReply,
)
from linkadapt.controller.batcher import Batcher
from linkadapt.controller.examples import body_like
from linkadapt.controller.metrics import Metrics
from linkadapt.engine.batch import Batch
from linkadapt.errors import UserError
from linkadapt.web import problems
from linkadapt.web.app import Service
from linkadapt.web.body import too_large

log = logging.getLogger(__name__)
Handler = Callable[[bytes], Awaitable[bytes]]

_DECIDE = {"ue": "ue-17", "cqi": 9}
_FEEDBACK = {"decision_id": EXAMPLE_ID, "ack": True}
_STEP = {"feedback": [_FEEDBACK], "decide": [_DECIDE, {"ue": "ue-18", "snr_db": 14.5}]}


def add_routes(app: Service, batcher: Batcher, metrics: Metrics) -> None:
    def handler(
        route: str, read: Callable[[bytes], Batch], reply: Callable[[Batch], Any]
    ) -> Handler:
        observe = metrics.observe[route]

        async def handle(body: bytes) -> bytes:
            started_s = perf_counter()
            batcher.check_room()
            batch = read(body)
            await batcher.run(batch)
            metrics.count(batch)
            observe(perf_counter() - started_s)
            return orjson.dumps(reply(batch))

        return handle

    app.shortcuts |= {
        "/decide": handler("/decide", Batch.from_decide, Batch.decision_reply),
        "/feedback": handler("/feedback", Batch.from_feedback, Batch.feedback_reply),
        "/step": handler("/step", Batch.from_step, Batch.reply),
    }
    handle_message = handler("/stream", Batch.from_step, Batch.reply)

    # The shortcuts serve these three. FastAPI describes them, and sees them only under a prefix.
    async def forward(route: str, request: Request) -> Response:
        return Response(
            await app.shortcuts[route](await request.body()), media_type="application/json"
        )

    @app.post("/decide", response_model=Decision, tags=["Decisions"])
    async def decide(request: Request, _: Annotated[Decide, body_like(_DECIDE)]) -> Response:
        """Choose the MCS for a UE's next transport block."""
        return await forward("/decide", request)

    @app.post("/feedback", response_model=FeedbackReply, tags=["Decisions"])
    async def feedback(request: Request, _: Annotated[Feedback, body_like(_FEEDBACK)]) -> Response:
        """Report a decision's outcome. An unknown decision gets 404.

        The example's `decision_id` is a placeholder, which is always `ignored`.
        """
        return await forward("/feedback", request)

    @app.post("/step", response_model=StepReply, tags=["Decisions"])
    async def step(request: Request, _: Annotated[Step, body_like(_STEP)]) -> Response:
        """Apply feedback and then make decisions, exactly as single calls would.

        The WebSocket `/stream` takes one such body per message, and answers each in turn.
        """
        return await forward("/step", request)

    async def stream(socket: WebSocket) -> None:
        await socket.accept()
        try:
            while await _exchange(socket, handle_message):
                pass
        except WebSocketDisconnect:
            pass

    app.router.add_websocket_route("/stream", stream)


async def _exchange(socket: WebSocket, handle: Handler) -> bool:
    """One message and its reply, which an idle socket then holds no longer. False once closed."""
    message = await socket.receive()
    if message["type"] != "websocket.receive":
        return False
    text = message.get("text")
    reply = await _answer(handle, message["bytes"] if text is None else text.encode())
    await (socket.send_bytes(reply) if text is None else socket.send_text(reply.decode()))
    return True


async def _answer(handle: Handler, body: bytes) -> bytes:
    """The reply to one message. An error is a reply too, and the socket stays open."""
    try:
        if len(body) > MAX_BODY_BYTES:
            raise too_large(MAX_BODY_BYTES)
        return await handle(body)
    except Exception as error:
        if not isinstance(error, UserError):
            log.exception("A /stream message failed")
        return orjson.dumps(problems.document(error))
