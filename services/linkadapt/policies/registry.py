"""The policies that a controller offers: ours, installed ones, and those in a user's files.

Only the command line or the calling program adds to it. A request can only pick a kind.
"""

import hashlib
import importlib.util
import pkgutil
import re
import sys
import traceback
from collections.abc import Iterable
from importlib.machinery import SourceFileLoader
from importlib.metadata import entry_points
from pathlib import Path

from pydantic import BaseModel

from linkadapt.errors import InputError
from linkadapt.policies.base import Policy

ENTRY_POINT_GROUP = "linkadapt.policies"
DEFAULT_KIND = "tracking-q"
BUILT_IN = {
    "qlearning": "linkadapt.policies.qlearning:QLearning",
    "table": "linkadapt.policies.table:Table",
    "olla": "linkadapt.policies.olla:Olla",
    "thompson": "linkadapt.policies.thompson:Thompson",
    "tracking-q": "linkadapt.policies.tracking:TrackingQ",
}

Source = type | Path | str


class Registry:
    """Kinds to classes. `sources` are policy classes, or Python files that define some."""

    def __init__(self, sources: Iterable[Source] = ()) -> None:
        # A name stands for a class that is imported when first used.
        self._classes: dict[str, type[Policy] | str] = dict(BUILT_IN)
        for point in entry_points(group=ENTRY_POINT_GROUP):
            self._add(point.name, point.value)
        for source in sources:
            for policy in [_checked(source)] if isinstance(source, type) else load_file(source):
                self._add(policy.kind, policy)

    @property
    def kinds(self) -> list[str]:
        return sorted(self._classes)

    def get(self, kind: str) -> type[Policy]:
        found = self._classes.get(kind)
        if found is None:
            raise InputError(
                f"there is no policy {kind!r}; choose one of {', '.join(self.kinds)}, "
                "or load yours with --policy FILE.py"
            )
        if isinstance(found, str):
            try:
                policy = pkgutil.resolve_name(found)
            except Exception as error:
                raise InputError(f"policy {kind!r} ({found}) {failure(error)}") from error
            found = self._classes[kind] = _checked(policy, kind)
        return found

    def _add(self, kind: str, policy: type[Policy] | str) -> None:
        if self._classes.setdefault(kind, policy) != policy:
            raise InputError(f"Two policies have the kind {kind!r}; give one of them another.")


def load_file(path: Path | str) -> list[type[Policy]]:
    """The classes with a `kind` that a Python file defines."""
    path = Path(path).resolve()
    if not path.is_file():
        raise InputError(f"There is no policy file {path}.")
    # One name per path, the same in every process, as pickle and Numba's cache need.
    name = f"linkadapt_policy_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    loader = SourceFileLoader(name, str(path))
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise InputError(f"The policy file {path} {failure(error)}") from error
    defined = [v for v in vars(module).values() if isinstance(v, type) and v.__module__ == name]
    classes = [_checked(each) for each in defined if hasattr(each, "kind")]
    if not classes:
        raise InputError(f'{path} defines no policy: no class in it has a `kind = "name"`.')
    return classes


def failure(error: BaseException) -> str:
    """One line on an exception in a policy's code: what was raised, and where."""
    frames = traceback.extract_tb(error.__traceback__)
    # The deepest frame that is not a library's is the one that the author can mend.
    own = [f for f in frames[1:] if not re.search(r"site-packages|^<frozen", f.filename)]
    place = f" at {Path(own[-1].filename).name}, line {own[-1].lineno}" if own else ""
    return f"raised {type(error).__name__}{place}: {' '.join(str(error).split())[:500]}"


def _checked(policy: type, kind: str | None = None) -> type[Policy]:
    name = getattr(policy, "__name__", repr(policy))
    kind = kind or getattr(policy, "kind", None)
    if not isinstance(kind, str) or not re.fullmatch(r"[\w.-]{1,64}", kind):
        raise InputError(f"Policy class {name} needs a `kind` of letters, digits and hyphens.")
    for method in ("decide", "learn"):
        if not callable(getattr(policy, method, None)):
            raise InputError(f"Policy class {name} needs a method {method}(table, ues, rows).")
    params = getattr(policy, "Params", None)
    if not (isinstance(params, type) and issubclass(params, BaseModel)):
        raise InputError(
            f"Policy class {name} needs `Params`, a pydantic model (PolicyParams if it has none)."
        )
    return policy
