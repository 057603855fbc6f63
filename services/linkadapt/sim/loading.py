"""Reading settings from TOML, with overrides, and saying what is wrong with them."""

import tomllib
from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from linkadapt.errors import InputError

Model = TypeVar("Model", bound=BaseModel)
MAX_FILE_BYTES = 1_000_000


def read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is over {MAX_FILE_BYTES:,} bytes, too large for a scenario")
        data = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text, as TOML must be. Save it as UTF-8") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from error
    if not data:
        raise InputError(f"{path} is empty: it sets no field")
    return data


def parse_value(text: str) -> Any:
    """A TOML value, or else the text itself, so that strings need no quotes."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text.strip()


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    """`--set` arguments as {dotted key: value}."""
    overrides = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals or not key.strip():
            raise InputError(f"Write '{assignment}' as key=value, such as deployment.ues=20")
        overrides[key.strip()] = parse_value(text)
    return overrides


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it. A table of another `kind` is replaced whole."""
    if "kind" in base and changes.get("kind", base["kind"]) != base["kind"]:
        return dict(changes)
    result = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(result.get(key), dict)
        result[key] = merged(result[key], value) if both_tables else value
    return result


def overridden(data: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Apply dotted keys. In a list of named tables, a name picks one and `*` picks all."""
    result = deepcopy(dict(data))
    for key, value in overrides.items():
        result = _set(result, key, value, key)
    return result


def _set(node: Any, path: str, value: Any, key: str) -> Any:
    head, _, rest = path.partition(".")
    if isinstance(node, dict):
        if rest:
            return {**node, head: _set(node.get(head) or {}, rest, value, key)}
        return merged(node, {head: value})
    if not isinstance(node, list) or not all(isinstance(item, dict) for item in node):
        raise InputError(f"{key}: '{path}' is inside a value that has no fields")
    if head == "*":
        return [_set(item, rest, value, key) for item in node]
    names = [str(item.get("name")) for item in node]
    # Names may hold dots, as olla-0.1 does, so the longest that fits is meant.
    name = max((name for name in names if path.startswith(f"{name}.")), key=len, default=None)
    if name is None:
        raise InputError(f"{key}: write NAME.FIELD, where NAME is * or one of {', '.join(names)}")
    index = names.index(name)
    return [*node[:index], _set(node[index], path[len(name) + 1 :], value, key), *node[index + 1 :]]


def validated(model: type[Model], data: Mapping[str, Any], source: str) -> Model:
    """Build the model, or raise an error that names each bad field."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        faults = [_describe(model, fault) for fault in error.errors()[:5]]
        raise InputError(f"{source}: {'; '.join(faults)}") from error


def _describe(model: type[BaseModel], fault: Mapping[str, Any]) -> str:
    fields = list(_fields(model))
    known = [key for key, _ in fields]
    # pydantic puts the kind of a section in the path, straight after the section's name.
    tagged = {
        (key.removesuffix(".kind"), field.default) for key, field in fields if key.endswith(".kind")
    }
    parts = [str(part) for part in fault["loc"]]
    where = ".".join(
        part for at, part in enumerate(parts) if (".".join(parts[:at]), part) not in tagged
    )
    if fault["type"] != "extra_forbidden":
        message = fault["msg"].removeprefix("Value error, ")
        return f"{where}: {message}" if where else message
    section, _, typo = ".".join(p for p in where.split(".") if not p.isdigit()).rpartition(".")
    if f"{section}.{typo}" in known:
        return f"{where} belongs to another kind of {section}"
    beside = {key.rpartition(".")[2]: key for key in known if key.rpartition(".")[0] == section}
    anywhere = {key.rpartition(".")[2]: key for key in known}
    for names, cutoff in ((beside, 0.7), (anywhere, 0.8), (beside, 0)):
        for nearest in get_close_matches(typo.lower(), names, 1, cutoff):
            return f"{where} is not a field. Did you mean {names[nearest]}?"
    return f"{where} is not a field"


def _fields(model: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, field in model.model_fields.items():
        yield prefix + name, field
        for section in sections(field.annotation):
            yield from _fields(section, f"{prefix}{name}.")


def sections(annotation: Any) -> Iterator[type[BaseModel]]:
    """The models inside a field's type, through lists and unions."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from sections(argument)
