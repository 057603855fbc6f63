"""The textbook Q-learning service that the controller is measured against.

FastAPI on uvicorn with uvloop, one Redis hash per state, and one awaited command after another.
It is not exactly-once: two feedbacks for one cell can overwrite each other.
"""

import os
import random
import uuid

from fastapi import FastAPI, HTTPException
from pydantic import BaseModel
from redis.asyncio import Redis

from linkadapt import nr

EFFICIENCY = nr.mcs_table(1).spectral_efficiency.tolist()
EPSILON, LEARNING_RATE, DISCOUNT = 0.05, 0.9, 0.1

app = FastAPI()
redis = Redis.from_url(os.environ["REDIS_URL"], decode_responses=True)


class Decide(BaseModel):
    ue: int
    cqi: int


class Decision(BaseModel):
    decision_id: str
    mcs: int


class Feedback(BaseModel):
    decision_id: str
    ack: bool


class Status(BaseModel):
    status: str


async def q_row(state: int | str) -> list[float]:
    row = await redis.hgetall(f"q:{state}")
    return [float(row.get(str(mcs), 0)) for mcs in range(len(EFFICIENCY))]


@app.get("/healthz")
async def healthz() -> Status:
    return Status(status="ok")


@app.post("/decide")
async def decide(request: Decide) -> Decision:
    q = await q_row(request.cqi)
    mcs = random.randrange(len(q)) if random.random() < EPSILON else q.index(max(q))
    decision_id = uuid.uuid4().hex
    await redis.set(f"decision:{decision_id}", f"{request.cqi} {mcs}", ex=3600)
    return Decision(decision_id=decision_id, mcs=mcs)


@app.post("/feedback")
async def feedback(request: Feedback) -> Status:
    decision = await redis.getdel(f"decision:{request.decision_id}")
    if decision is None:
        raise HTTPException(404)
    state, mcs = decision.split()
    q = await q_row(state)
    target = request.ack * EFFICIENCY[int(mcs)] + DISCOUNT * max(q)
    await redis.hset(f"q:{state}", mcs, (1 - LEARNING_RATE) * q[int(mcs)] + LEARNING_RATE * target)
    return Status(status="applied")
