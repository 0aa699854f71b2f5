"""`mocobench.simulate`: a paired case from an image of the user's."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from torch import Tensor

from mocobench.config import load_settings
from mocobench.core.case import Case
from mocobench.data.prepare import smooth_phase
from mocobench.data.slices import Slice
from mocobench.data.user_scan import MOST_NEGATIVE
from mocobench.errors import UserError, unknown
from mocobench.library.arrays import as_image, peak_of, single
from mocobench.physics.fourier import resize_centred
from mocobench.plugins.job_state import as_in_a_job
from mocobench.seeds import array_digest, derive_seed, digest
from mocobench.tracks.simulated import simulate as simulator
from mocobench.tracks.simulated.scenario import Scenario

SMALLEST_SIDE = 8


@as_in_a_job()
def simulate(
    image: Any,
    scenario: str | Mapping[str, Any] | Scenario = "light",
    *,
    seed: int = 0,
    spacing: float | Sequence[float] = 1.0,
    **settings: Any,
) -> Case:
    """Acquire a still image (readout, phase) while it moves. The case keeps the image's scale.

    `scenario` is a built-in one's name, or settings. Keywords change single settings. `spacing`
    is the pixel size in mm.
    """
    if not isinstance(seed, Integral) or seed < 0:
        raise UserError(f"The seed is {seed!r}. Give a whole number, from 0.")
    if isinstance(scenario, Scenario):
        scenario = scenario.model_dump(exclude_defaults=True)
    if isinstance(scenario, Mapping):
        settings = {**scenario, **settings}
    motion = _scenario(scenario, settings)
    image = as_image(image, "image")
    if min(image.shape) < SMALLEST_SIDE:
        raise UserError(f"The image has shape {tuple(image.shape)}, too small to hold a head.")
    peak, source = peak_of(image, "image"), array_digest(image.numpy())
    image = single(image / peak)
    has_phase = image.is_complex() and bool(image.imag.any())
    if has_phase:
        motion = motion.model_copy(update={"rough_phase": 0})
    still = Slice(
        name="image",
        subject="",
        contrast="",
        image=(image if has_phase else _with_phase(image.real, int(seed))).numpy(),
        spacing=_pixel_size(spacing),
        measured=np.ones(image.shape[1], bool),
        # As in a run, an image with a phase is taken to bring its own noise.
        synthesised=not has_phase or "noise" in settings,
        identity=digest(source, _pixel_size(spacing), "noise" in settings),
    )
    case = simulator.simulate(still, motion, int(seed))
    scan = replace(case.scan, kspace=peak * case.scan.kspace)
    return replace(case, scan=scan, reference=peak * case.reference)


def _scenario(base: str | Mapping[str, Any], settings: Mapping[str, Any]) -> Scenario:
    name = "settings" if isinstance(base, Mapping) else base
    if not isinstance(base, Mapping) and str(base) not in (built_in := load_settings({}).motion):
        raise unknown("scenario", str(base), built_in)
    scenario = load_settings({"motion": {name: settings}}).motion[str(name)]
    if scenario.through_plane:
        raise UserError(
            "Through-plane motion needs the neighbouring slices, which one image does not have. "
            "Set through_plane=False, or simulate whole volumes with 'mocobench run data=FOLDER'."
        )
    return scenario


def _with_phase(magnitudes: Tensor, seed: int) -> Tensor:
    if magnitudes.clamp_max(0).square().sum() > MOST_NEGATIVE * magnitudes.square().sum():
        raise UserError(
            "Much of the image is negative, so it is no magnitude image. Give it as it was before "
            "any shift of its intensities."
        )
    rows, columns = magnitudes.shape
    phase = smooth_phase(max(rows, columns), derive_seed("phase", seed))
    return magnitudes.clamp_min(0) * resize_centred(phase, (rows, columns))


def _pixel_size(spacing: Any) -> tuple[float, float]:
    try:
        readout, phase = np.broadcast_to(np.asarray(spacing, float), 2).tolist()
    except TypeError, ValueError:
        readout = phase = 0
    if not (0 < readout < np.inf and 0 < phase < np.inf):
        raise UserError(f"The spacing is {spacing!r}. Give one or two pixel sizes, in mm.")
    return readout, phase
