"""Settings as commented TOML, which reads back to the same settings."""

from textwrap import wrap
from typing import Any

import tomlkit
from pydantic import BaseModel


def as_toml(settings: BaseModel) -> str:
    return "\n".join(_lines(settings, "", commented=True)).lstrip() + "\n"


def _lines(settings: BaseModel, prefix: str, commented: bool) -> list[str]:
    values = settings.model_dump(mode="json")
    own: list[str] = []
    tables: list[str] = []  # TOML wants a table's own keys before its subtables
    for name, field in type(settings).model_fields.items():
        value, key = getattr(settings, name), prefix + name
        if isinstance(value, BaseModel):
            tables += ["", *_heading(value), f"[{key}]", *_lines(value, f"{key}.", commented)]
        elif isinstance(value, list | tuple) and value and isinstance(value[0], BaseModel):
            tables += ["", *_heading(value[0]), f"[[{key}]]", *_lines(value[0], f"{key}.", True)]
            for item in value[1:]:
                tables += ["", f"[[{key}]]", *_lines(item, f"{key}.", False)]
        elif value is not None:
            own += _comment(field.description) if commented else []
            own.append(f"{name} = {_inline(values[name]).as_string()}")
        elif commented and field.description:
            own += [*_comment(field.description), f"# {name} ="]
    return own + tables


def _heading(section: BaseModel) -> list[str]:
    return _comment((section.__doc__ or "").partition("\n")[0])


def _comment(text: str | None) -> list[str]:
    return [f"# {line}" for line in wrap(text or "", 98)]


def _inline(value: Any) -> Any:
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({key: _inline(item) for key, item in value.items() if item is not None})
        return table
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(_inline(item) for item in value)
        return array
    return tomlkit.item(value)
