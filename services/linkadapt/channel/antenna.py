"""A cell's antenna: the pattern of TR 38.901 Table 7.3-1, steered, with widths of our choice."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import erf

Floats = NDArray[np.float64]

FLOOR_DB = 30.0  # side lobes and back lobe, below the peak
ELEMENT_WIDTH_DEG = 65.0
ELEMENT_GAIN_DBI = 8.0

_ELEVATIONS_DEG = np.arange(-89.875, 90, 0.25)


class Setting(NamedTuple):
    """The beam, relative to the panel: azimuth clockwise, tilt downwards, half-power widths."""

    azimuth_deg: float
    tilt_deg: float
    horizontal_width_deg: float
    vertical_width_deg: float


def narrowest_width_deg(elements: int, spacing_wavelengths: float) -> float:
    """The half-power width of a uniformly fed line of elements, which no weighting narrows."""
    return min(math.degrees(0.886 / (elements * spacing_wavelengths)), ELEMENT_WIDTH_DEG)


def panel_angles_deg(
    azimuth_deg: Floats, depression_deg: Floats, mechanical_tilt_deg: Floats | float
) -> tuple[Floats, Floats]:
    """A direction as a downtilted panel sees it (TR 38.901, equations 7.1-18 and 7.1-19).

    Azimuths count from the panel's bearing, and depressions downwards from the horizon.
    """
    azimuth, depression = np.radians(azimuth_deg), np.radians(depression_deg)
    tilt = np.radians(mechanical_tilt_deg)
    level, below = np.cos(depression), np.sin(depression)
    ahead = level * np.cos(azimuth)
    forward = ahead * np.cos(tilt) + below * np.sin(tilt)
    down = below * np.cos(tilt) - ahead * np.sin(tilt)
    return (
        np.degrees(np.arctan2(level * np.sin(azimuth), forward)),
        np.degrees(np.arcsin(np.clip(down, -1, 1))),
    )


def gain_dbi(setting: Setting, azimuth_deg: Floats, depression_deg: Floats) -> Floats:
    """The gain towards directions given as the panel sees them, with azimuths within ±180°."""
    turn_deg = np.abs(azimuth_deg - setting.azimuth_deg)
    across = np.minimum(turn_deg, 360 - turn_deg) / setting.horizontal_width_deg
    down = (depression_deg - setting.tilt_deg) / setting.vertical_width_deg
    return peak_gain_dbi(setting) - np.minimum(12 * (across * across + down * down), FLOOR_DB)


def peak_gain_dbi(setting: Setting) -> float:
    """The gain at which this beam radiates as much power as the 8 dBi element does."""
    element = _beam_area(0.0, ELEMENT_WIDTH_DEG, ELEMENT_WIDTH_DEG)
    return ELEMENT_GAIN_DBI + 10 * math.log10(element / _beam_area(*setting[1:]))


@lru_cache(maxsize=1 << 16)
def _beam_area(tilt_deg: float, horizontal_width_deg: float, vertical_width_deg: float) -> float:
    """The pattern with a peak of 1, integrated over the sphere, up to a constant factor."""
    down_db = np.minimum(12 * ((_ELEVATIONS_DEG - tilt_deg) / vertical_width_deg) ** 2, FLOOR_DB)
    # Each ring of equal elevation is a Gaussian out to where it meets the floor.
    edge_deg = np.minimum(horizontal_width_deg * np.sqrt((FLOOR_DB - down_db) / 12), 180)
    scale_deg = horizontal_width_deg / math.sqrt(1.2 * math.log(10))
    lobe = 10 ** (-down_db / 10) * math.sqrt(math.pi) * scale_deg * erf(edge_deg / scale_deg)
    floor = 10 ** (-FLOOR_DB / 10) * (360 - 2 * edge_deg)
    return float((lobe + floor) @ np.cos(np.radians(_ELEVATIONS_DEG)))
