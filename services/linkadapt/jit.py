"""How every Numba kernel of the project is compiled."""

import re
from collections.abc import Callable
from functools import cache
from hashlib import blake2b
from pathlib import Path
from typing import Any, TypeVar, overload

import numba

F = TypeVar("F", bound=Callable[..., Any])
_ROOT = Path(__file__).parent
_IMPORTED_PART = re.compile(rb"^from linkadapt(?:\.| import )(\w+)", re.MULTILINE)


@overload
def kernel(function: F, /) -> F: ...
@overload
def kernel(**options: Any) -> Callable[[F], F]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """`numba.njit`, cached and without the GIL.

    Numba keeps the cache beside the source, or in the user's cache folder if that is read-only.
    """

    def compile_(function: Any) -> Any:
        # Numba renews a cache only when the kernel's own file changes, so after an upgrade it
        # would keep old callees and constants. Its cache files take their names from this one.
        part = function.__module__.removeprefix("linkadapt.").partition(".")[0]
        function.__qualname__ += f"_{_source_digest(part)}"
        return numba.njit(cache=True, nogil=True, **options)(function)

    return compile_ if function is None else compile_(function)


@cache
def _source_digest(part: str) -> str:
    """Of one part of the package, such as `phy`, and of all the parts that it builds on."""
    digest, parts = blake2b(digest_size=4), [part]
    for name in parts:  # grows as it goes
        for path in sorted([*_ROOT.glob(f"{name}.py"), *_ROOT.glob(f"{name}/**/*.py")]):
            digest.update(source := path.read_bytes())
            imported = {found.decode() for found in _IMPORTED_PART.findall(source)}
            parts += sorted(imported.difference(parts))
    return digest.hexdigest()
