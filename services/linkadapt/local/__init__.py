"""The controller as a library. The service is this, behind HTTP."""

from linkadapt.local.controller import LocalController

__all__ = ["LocalController"]
