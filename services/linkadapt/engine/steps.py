"""The hot path: checked rows become the policy's rows, and its choices become replies.

Rows are packed one by one and not built from columns, because that costs the same per row and far
less per call, and many requests have one row for each of many agents.
"""

from bisect import bisect_right
from math import nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linkadapt.api.limits import REMEMBERED_DECISIONS
from linkadapt.engine.agent import Agent
from linkadapt.engine.batch import Part
from linkadapt.engine.explain import explain
from linkadapt.engine.setup import PolicyFault, offset
from linkadapt.jit import kernel
from linkadapt.policies import base
from linkadapt.policies.base import CQI_REPORT, NEW, REPEAT, SNR_REPORT, UNIFORMS, UNKNOWN

_KEY_WORD = offset(base.decide_dtype("u1"), "key") // 8
_COUNT_WORD = offset(base.decide_dtype("u1"), "count") // 8
_WORD = np.dtype(np.uint64)
_NO_BYTES = bytearray()


@kernel
def fill_draws(words: NDArray[np.uint64], row_words: int) -> None:
    """Turn each row's `key` from its UE's seed into the decision's own, and fill `uniform`."""
    values = words.view(np.float64)
    for at in range(0, len(words), row_words):
        key = base.mix(words[at + _KEY_WORD], words[at + _COUNT_WORD])
        words[at + _KEY_WORD] = key
        for index in range(UNIFORMS):
            values[at + index] = base.draw(key, index)


def learn(agent: Agent, part: Part, statuses: list[Any], now_s: float) -> None:
    """Apply the part's feedback in order, and set each row's status."""
    setup, ues, dirty = agent.setup, agent.ues, agent.dirty
    link, edges_db, pack = setup.link, setup.cqi_snr_db, setup.pack_learn
    oldest_s = now_s - setup.settings.ue_idle_s
    packed = []
    for place, name, told, nonce, number, acks, nacks in part.feedback:
        ue = ues.get(name)
        if ue is None or ue.seen_s < oldest_s or not ue.remembers(nonce, number):
            statuses[place] = "unknown"
            continue
        sent, next_cqi, next_db = None, ue.cqi, ue.snr_db
        if len(told) > 2:
            sent = told.get("mcs")
            # A retransmission, by its round or by its reserved MCS, leaves the decision open.
            if told.get("harq_round") or (sent is not None and sent >= len(setup.mcs_rows)):
                statuses[place] = "ignored"
                continue
            if (given_cqi := told.get("next_cqi")) is not None:
                next_cqi, next_db = given_cqi, edges_db[given_cqi]
            elif (given_db := told.get("next_snr_db")) is not None:
                next_cqi, next_db = bisect_right(edges_db, given_db, 1) - 1, given_db
        if number not in ue.open:
            statuses[place] = "duplicate"
            continue
        if sent is not None and (acks or nacks) and not link.mcs_min <= sent <= link.mcs_max:
            statuses[place] = "ignored"
            continue
        tail = ue.open.pop(number)
        ue.seen_s = now_s
        dirty.add(ue)
        agent.changed = True
        if acks or nacks:
            statuses[place] = "applied"
            agent.acks += acks
            agent.nacks += nacks
            mcs = tail[2] if sent is None else sent
            packed.append(pack(ue.time_ms, next_db, ue.slot, acks, nacks, next_cqi, mcs, tail))
        else:
            statuses[place] = "ignored"  # DTX
    agent.feedback += len(packed)
    if packed and link.phase != "frozen":
        rows = np.ndarray(len(packed), setup.learn_dtype, _NO_BYTES.join(packed))
        setup.call("learn", agent.table, agent.records, rows)


def decide(agent: Agent, part: Part, decisions: list[Any], now_s: float) -> None:
    """Make the part's decisions in order, and set each row's reply."""
    setup, ues, dirty = agent.setup, agent.ues, agent.dirty
    link, edges_db, pack, context = setup.link, setup.cqi_snr_db, setup.pack_decide, setup.context
    oldest_s = now_s - setup.settings.ue_idle_s
    step = agent.decisions
    packed: list[bytes] = []
    waiting: list[tuple[Any, ...]] = []
    for place, name, asked in part.decide:
        ue = ues.get(name)
        if ue is None or ue.seen_s < oldest_s:
            ue = agent.new_ue(name, now_s)
        get: Any = asked.get
        cqi, snr_db, time_ms = get("cqi"), get("snr_db"), get("time_ms")
        if cqi is None and snr_db is None:
            freshness = REPEAT
        else:
            if snr_db is not None:
                ue.report, ue.snr_db = SNR_REPORT, snr_db
                ue.cqi = bisect_right(edges_db, snr_db, 1) - 1
            elif cqi is not None:
                ue.report, ue.cqi, ue.snr_db = CQI_REPORT, cqi, edges_db[cqi]
            report_time_ms = get("report_time_ms")
            if report_time_ms is None:
                freshness, ue.report_time_ms = UNKNOWN, nan
            else:
                freshness = REPEAT if report_time_ms == ue.report_time_ms else NEW
                ue.report_time_ms = report_time_ms
        ue.time_ms = ue.time_ms + 1.0 if time_ms is None else time_ms
        low, high = link.mcs_min, link.mcs_max
        if (limit := get("mcs_min")) is not None and limit > low:
            low = limit
        if (limit := get("mcs_max")) is not None and limit < high:
            high = limit
        number = ue.count
        row = pack(
            ue.seed,
            step,
            ue.snr_db,
            ue.report_time_ms,
            ue.slot,
            low,
            high,
            ue.report,
            freshness,
            time_ms is not None,
            -1,
            ue.cqi,
            get("tb_bits") or link.tb_bits,
            ue.time_ms,
            number,
        )
        if context:
            given = get("context")
            row += (
                setup.pack_context(*[given.get(n, nan) for n in context])
                if given
                else setup.no_context
            )
        packed.append(row)
        waiting.append((place, ue, number, low, high))
        step += 1
        ue.count = number + 1
        ue.seen_s = now_s
        dirty.add(ue)
        if get("explain"):
            # The batch is cut here, so that later rows cannot alter what is explained.
            rows = _choose(agent, packed, waiting, decisions)
            decisions[place]["explain"] = explain(agent, rows[-1])
            packed, waiting = [], []
    if packed:
        _choose(agent, packed, waiting, decisions)
    agent.decisions = step
    agent.changed = True


def _choose(
    agent: Agent, packed: list[bytes], waiting: list[tuple[Any, ...]], decisions: list[Any]
) -> NDArray[Any]:
    setup, buffer = agent.setup, _NO_BYTES.join(packed)
    size, at, tail_bytes = setup.decide_dtype.itemsize, setup.tail_start, setup.tail_bytes
    fill_draws(np.ndarray(len(buffer) >> 3, _WORD, buffer), size >> 3)
    rows = np.ndarray(len(packed), setup.decide_dtype, buffer)
    setup.call("decide", agent.table, agent.records, rows)
    data, mcs_rows = bytes(buffer), setup.mcs_rows
    for place, ue, number, low, high in waiting:
        tail = data[at : at + tail_bytes]  # explored, clock, the two bytes of mcs, ...
        mcs = tail[2]
        if tail[3] or not low <= mcs <= high:
            mcs = int.from_bytes(tail[2:4], "little", signed=True)
            what = "set no MCS" if mcs == -1 else f"chose MCS {mcs}"
            raise PolicyFault(setup.kind, f"{what}, where only {low} to {high} are allowed")
        at += size
        ue.open[number] = tail
        ue.open.pop(number - REMEMBERED_DECISIONS, None)
        order, rate, efficiency = mcs_rows[mcs]
        decisions[place] = {
            "decision_id": f"{ue.nonce}:{number}{ue.id_suffix}",
            "mcs": mcs,
            "modulation_order": order,
            "code_rate": rate,
            "spectral_efficiency": efficiency,
            "explored": tail[0] != 0,
        }
    return rows
