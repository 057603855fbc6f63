"""5G link adaptation: a controller that learns the MCS, and a radio emulator that drives it."""

__version__ = "0.1.0"
