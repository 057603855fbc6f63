"""Fill Numba's cache, so that parallel tests do not each compile the same kernels."""

import sys
from concurrent.futures import ProcessPoolExecutor

from linkadapt import phy
from linkadapt.local import LocalController


def radio():
    phy.transmit([5], [0.0])


def policies():
    with LocalController() as controller:
        for kind in ("table", "olla", "qlearning", "thompson", "tracking-q"):
            controller.put_agent(kind, {"policy": {"kind": kind}})
            controller.feedback(controller.decide(agent=kind, cqi=7)["decision_id"], ack=True)


if __name__ == "__main__":
    print("Compiling kernels", file=sys.stderr)
    with ProcessPoolExecutor(2) as pool:
        for job in [pool.submit(radio), pool.submit(policies)]:
            job.result()
