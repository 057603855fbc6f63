"""The hardware line that goes with every benchmark."""

import os
import platform

from cpuinfo import get_cpu_info


def hardware() -> str:
    cpu = get_cpu_info().get("brand_raw", platform.machine())
    return (
        f"{os.cpu_count()} cores of {cpu}, {platform.system()}, Python {platform.python_version()}"
    )
