"""What all sections of a scenario file share."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)


class Settings(BaseModel):
    """A section of a scenario. A field's docstring is its documentation.

    A field that names a file has the type `Path`, which is how `files` finds it.
    """

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    @model_validator(mode="before")
    @classmethod
    def _no_truth_for_numbers(cls, data: Any) -> Any:
        for name, field in cls.model_fields.items() if isinstance(data, dict) else ():
            types = (field.annotation, *get_args(field.annotation))
            if isinstance(data.get(name), bool) and bool not in types:
                raise ValueError(f"{name} cannot be true or false")
        return data

    def files(self) -> Iterator[Path]:
        """Every file that this section, or one inside it, names."""
        for _, value in self:
            for item in value if isinstance(value, list | tuple) else [value]:
                if isinstance(item, Path):
                    yield item
                elif isinstance(item, Settings):
                    yield from item.files()


def _pair(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return value
    if isinstance(value, int | float):
        return (value, value)
    raise ValueError("give a number, or a range as [lowest, highest]")


def _ordered(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] > span[1]:
        raise ValueError("write the range as [lowest, highest]")
    return span


_Signed = Annotated[float, Field(ge=-360, le=360)]
_Size = Annotated[float, Field(ge=0, le=10_000)]

# Ranges, written [lowest, highest] or as one number for both.
Span = Annotated[tuple[_Signed, _Signed], BeforeValidator(_pair), AfterValidator(_ordered)]
SizeSpan = Annotated[tuple[_Size, _Size], BeforeValidator(_pair), AfterValidator(_ordered)]

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$", max_length=40)]
Probability = Annotated[float, Field(ge=0, le=1)]
