"""The channel of Mota et al.: a UE on a straight track, served by swept millimetre-wave beams."""

from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from linkadapt.channel.beams import BeamSweep
from linkadapt.channel.pathloss import LIGHT_M_PER_S, Shadowing, uma_nlos_db
from linkadapt.sim.channel import Channel, ChannelSettings, Chunk, Setup
from linkadapt.sim.settings import SizeSpan, Span

_BsSide = Annotated[int, Field(ge=1, le=16)]
_UeSide = Annotated[int, Field(ge=1, le=4)]


class BeamSettings(ChannelSettings):
    """Discrete paths, UMa NLOS path loss, shadowing and beam sweeping. Defaults are Table I."""

    kind: Literal["beams"] = "beams"
    bs_height_m: float = Field(15.0, gt=1, le=150)
    """Height of the base station."""
    ue_height_m: float = Field(1.5, gt=1, lt=13)
    """Height of the UE."""
    bs_array: tuple[_BsSide, _BsSide] = (8, 8)
    """Rows and columns of base-station antennas, half a wavelength apart."""
    ue_array: tuple[_UeSide, _UeSide] = (1, 1)
    """Rows and columns of UE antennas."""
    element: Literal["omnidirectional"] = "omnidirectional"
    """The pattern of one antenna, at both ends."""
    codebook_oversampling: int = Field(1, ge=1, le=2)
    """DFT beams per antenna, along each side of an array."""
    sweep_period_ms: Literal[5, 10, 20, 40, 80, 160] = 5
    """Time between beam sweeps. The beams are held in between."""
    tx_power_dbm: float = Field(43.0, ge=-50, le=100)
    """Transmit power, spread evenly over the bandwidth."""
    carrier_ghz: float = Field(28.0, ge=0.5, le=100)
    """Carrier frequency."""
    bandwidth_mhz: float = Field(1440.0, ge=0.015, le=10_000)
    """Bandwidth. 1.44 is the other reading of Table I, with 30 dB more SNR."""
    subcarrier_spacing_khz: float = Field(120.0, ge=1, le=960)
    """Subcarrier spacing."""
    noise_dbm: float = Field(-123.185, ge=-200, le=0)
    """Noise power in one subcarrier."""
    paths: int = Field(10, ge=1, le=40)
    """Number of paths, each with a complex Gaussian gain of unit variance."""
    azimuth_spread_deg: Span = (-60.0, 60.0)
    """Range of the paths' departure azimuths around their mean, at the start."""
    azimuth_mean_deg: float = Field(0.0, ge=-180, le=180)
    """Mean departure azimuth, from the array's broadside."""
    elevation_spread_deg: Span = (-30.0, 30.0)
    """Range of the paths' elevations around their mean, at both ends, at the start."""
    elevation_mean_deg: float = Field(90.0, ge=0, le=180)
    """Mean elevation, from the zenith."""
    arrival_azimuth_deg: Span = (-180.0, 180.0)
    """Range of the paths' azimuths at the UE, from the direction of the base station."""
    path_loss: Literal["uma-nlos"] = "uma-nlos"
    """Path loss model of TR 38.901."""
    shadowing_db: float = Field(6.0, ge=0, le=20)
    """Standard deviation of the shadowing."""
    shadowing_correlation_m: float = Field(50.0, ge=0.1, le=10_000)
    """Distance over which the shadowing's correlation falls to 1/e."""
    track: Literal["rectilinear"] = "rectilinear"
    """Shape of the UE's track."""
    learning_distance_m: SizeSpan = (20.0, 100.0)
    """In the learning phase, UEs shuttle between these distances. The first starts nearest."""
    learning_speed_kmh: float = Field(5.0, ge=0, le=500)
    """Speed in the learning phase."""
    start_distance_m: SizeSpan = (25.0, 90.0)
    """In deployment, each UE starts in this range and moves in a random direction."""
    speed_kmh: SizeSpan = (10.0, 20.0)
    """Range of speeds in deployment."""

    def build(self, setup: Setup) -> Channel:
        return BeamChannel(self, setup)


class BeamChannel:
    """Paths turn as the line from the base station to the UE does, so held beams go stale."""

    def __init__(self, settings: BeamSettings, setup: Setup) -> None:
        self._settings, self._setup = settings, setup
        rng, ues = setup.rng, setup.ues
        shape = (ues, settings.paths)

        def angles_rad(span_deg: tuple[float, float], mean_deg: float) -> NDArray[np.float64]:
            return np.radians(mean_deg + rng.uniform(*span_deg, shape))

        elevation = (settings.elevation_spread_deg, settings.elevation_mean_deg)
        self._departure_azimuth = angles_rad(settings.azimuth_spread_deg, settings.azimuth_mean_deg)
        self._departure_zenith = angles_rad(*elevation)
        self._arrival_azimuth = angles_rad(settings.arrival_azimuth_deg, 180)
        self._arrival_zenith = angles_rad(*elevation)
        self._gains = (rng.normal(size=shape) + 1j * rng.normal(size=shape)) / np.sqrt(2)
        self._shadowing = Shadowing(
            rng, ues, settings.shadowing_db, settings.shadowing_correlation_m
        )
        # Positions are complex numbers in metres, with the base station at 0.
        if setup.phase == "learning":
            self._start_m = np.linspace(*settings.learning_distance_m, ues, endpoint=False)
            self._velocity = np.full(ues, settings.learning_speed_kmh / 3.6 + 0j)
        else:
            self._start_m = rng.uniform(*settings.start_distance_m, ues)
            heading = np.exp(2j * np.pi * rng.random(ues))
            self._velocity = rng.uniform(*settings.speed_kmh, ues) / 3.6 * heading
        self._sweep = BeamSweep(
            ues, settings.bs_array, settings.ue_array, settings.codebook_oversampling
        )
        self._slot = 0

    def position_m(self, slots: NDArray[np.integer]) -> NDArray[np.complex128]:
        """[slots, ues]."""
        moved_m = self._velocity * (slots * self._setup.slot_ms / 1000)[:, None]
        if self._setup.phase == "deployment":
            return self._start_m + moved_m
        near_m, far_m = self._settings.learning_distance_m
        leg_m = max(far_m - near_m, 1e-9)
        walked_m = self._start_m - near_m + moved_m.real
        return far_m - np.abs(walked_m % (2 * leg_m) - leg_m) + 0j

    def advance(self, slots: int) -> Chunk:
        s = self._settings
        edges = self._slot + np.arange(slots + 1)
        self._slot += slots
        track_m = self.position_m(edges)
        position_m, step_m = track_m[:-1], np.diff(track_m, axis=0)[..., None]

        rise_m = s.bs_height_m - s.ue_height_m
        turned = np.angle(position_m)[..., None]
        dipped = np.arctan2(rise_m, np.abs(position_m)) - np.arctan2(rise_m, self._start_m)
        departure = (self._departure_azimuth + turned, self._departure_zenith + dipped[..., None])
        arrival = (self._arrival_azimuth + turned, self._arrival_zenith - dipped[..., None])

        # Doppler: a path's phase grows with the distance that the UE moves towards it.
        towards_m = (step_m * np.exp(-1j * arrival[0])).real * np.sin(arrival[1])
        phase_rad = 2 * np.pi * np.cumsum(towards_m, axis=0) * s.carrier_ghz * 1e9 / LIGHT_M_PER_S
        gains = self._gains * np.exp(1j * phase_rad)
        self._gains = gains[-1]

        age_slots = edges[:-1] % max(1, round(s.sweep_period_ms / self._setup.slot_ms))
        power, beam = self._sweep.advance(gains, departure, arrival, age_slots == 0)
        subcarriers = 1000 * s.bandwidth_mhz / s.subcarrier_spacing_khz
        sinr_db = (  # equation 4
            10 * np.log10(power / subcarriers + 1e-30)
            + (s.tx_power_dbm - s.noise_dbm)
            - uma_nlos_db(np.abs(position_m), s.carrier_ghz, s.bs_height_m, s.ue_height_m)
            - self._shadowing.at_db(position_m.real, position_m.imag)
        )
        age_ms = np.broadcast_to(age_slots[:, None] * self._setup.slot_ms, sinr_db.shape)
        return Chunk(sinr_db, beam=beam, beam_age_ms=age_ms)
