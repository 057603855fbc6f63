"""Where the cells and their users are. Points are [..., (east, north)] in metres."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from linkadapt.channel.antenna import Floats

EARTH_RADIUS_M = 6_371_008.8
ONE_ROOF_M = 30.0  # cell lists often give each panel of a site its own coordinates


@dataclass(frozen=True)
class Cells:
    """One entry a cell. A bearing is a compass direction: clockwise from north."""

    position_m: Floats
    height_m: Floats
    bearing_deg: Floats
    mechanical_tilt_deg: Floats
    power_dbm: Floats

    def __len__(self) -> int:
        return len(self.position_m)

    @cached_property
    def sites_m(self) -> Floats:
        return np.unique(self.position_m, axis=0)

    @cached_property
    def site(self) -> NDArray[np.intp]:
        """Each cell's row in `sites_m`."""
        return np.unique(self.position_m, axis=0, return_inverse=True)[1].ravel()


def heading(bearing_deg: Floats) -> Floats:
    """Unit vectors along compass bearings."""
    bearing = np.radians(bearing_deg)
    return np.stack([np.sin(bearing), np.cos(bearing)], axis=-1)


def hexagonal_sites(count: int, spacing_m: float) -> Floats:
    """The centre site, then ring after ring, each clockwise from north."""
    corners = heading(np.linspace(0, 360, 7)) * spacing_m
    sites, ring = [np.zeros(2)], 0
    while len(sites) < count:
        ring += 1
        for side in range(6):
            sites += [(ring - i) * corners[side] + i * corners[side + 1] for i in range(ring)]
    return np.array(sites[:count]).round(9)


def sector_bearings_deg(cells_per_site: int) -> Floats:
    """For three cells 60°, 180° and 300°, which face neighbouring sites as in ITU-R M.2412."""
    return (np.arange(cells_per_site) + 0.5) * 360 / cells_per_site


def project_m(
    latitude_deg: Floats, longitude_deg: Floats, origin_deg: tuple[float, float]
) -> Floats:
    """Places as metres east and north of an origin, which is exact enough across one city."""
    east_deg = (longitude_deg - origin_deg[1] + 180) % 360 - 180
    east = np.radians(east_deg) * np.cos(np.radians(origin_deg[0]))
    return EARTH_RADIUS_M * np.stack([east, np.radians(latitude_deg - origin_deg[0])], axis=-1)


def drop_in_ring(
    rng: np.random.Generator, count: int, centre_m: Floats, outer_m: float, inner_m: float = 0.0
) -> Floats:
    """Points spread evenly over a disc, or over a ring."""
    radius_m = np.sqrt(rng.uniform(inner_m**2, outer_m**2, count))
    return centre_m + radius_m[:, None] * heading(rng.uniform(0, 360, count))


def typical_spacing_m(sites_m: Floats) -> float | None:
    """The median distance to the next site, or None if there is only one."""
    apart_m = cdist(sites_m, sites_m)
    next_m = apart_m.min(axis=1, where=apart_m > ONE_ROOF_M, initial=np.inf)
    return float(np.median(next_m[next_m < np.inf])) if (next_m < np.inf).any() else None


class ServiceArea:
    """Every point within a cell's reach of some site: the corner of the sites' hexagons."""

    def __init__(self, sites_m: Floats, spacing_m: float) -> None:
        self._sites_m, self._tree = sites_m, KDTree(sites_m)
        self.spacing_m, self._reach_m = spacing_m, spacing_m / np.sqrt(3)

    def distance_m(self, points_m: Floats) -> Floats:
        """To the nearest site."""
        return self._tree.query(points_m)[0]

    def contains(self, points_m: Floats) -> NDArray[np.bool_]:
        return self.distance_m(points_m) <= self._reach_m

    def drop(self, rng: np.random.Generator, count: int) -> Floats:
        """Points spread evenly over the area, however far apart its sites are."""
        points_m = np.empty((0, 2))
        while len(points_m) < count:
            site = rng.integers(len(self._sites_m), size=2 * count)
            drawn_m = drop_in_ring(rng, len(site), self._sites_m[site], self._reach_m)
            # Where discs overlap, only the nearest site's draw counts.
            points_m = np.concatenate([points_m, drawn_m[self._tree.query(drawn_m)[1] == site]])
        return points_m[:count]
