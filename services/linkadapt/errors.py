"""The errors that a user can cure, which commands print as one line with no traceback."""

import importlib
from types import ModuleType


class UserError(Exception):
    """Something the user can put right. The message names the cause and the cure."""


class InputError(UserError, ValueError):
    """A bad argument, file or scenario."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module of an optional extra, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise UserError(
            f"{error.name} is not installed. In the linkadapt checkout, run: "
            f'pip install ".[{extra}]"'
        ) from error
