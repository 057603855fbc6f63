"""How every Numba kernel of the project is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, overload

import numba

F = TypeVar("F", bound=Callable[..., Any])


@overload
def kernel(function: F, /) -> F: ...
@overload
def kernel(**options: Any) -> Callable[[F], F]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """`numba.njit`, cached and without the GIL.

    Numba keeps the cache beside the source, or in the user's cache folder if that is read-only.
    """
    compile_ = numba.njit(cache=True, nogil=True, **options)
    return compile_ if function is None else compile_(function)
