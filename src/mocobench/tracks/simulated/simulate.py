"""Turn a still slice into a paired case."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from mocobench.core.case import Case
from mocobench.core.companions import NEIGHBOURS
from mocobench.core.motion import Motion
from mocobench.core.scan import Scan
from mocobench.data.slices import Slice
from mocobench.errors import UserError
from mocobench.physics.coils import combine, estimate_maps, ring_maps
from mocobench.physics.fourier import fft
from mocobench.physics.geometry import relative_poses
from mocobench.tracks.simulated.forward_model import ForwardModel
from mocobench.tracks.simulated.identity import case_identity
from mocobench.tracks.simulated.line_orders import LineOrder, draw_order
from mocobench.tracks.simulated.noise import couple_coils, white_noise
from mocobench.tracks.simulated.scenario import Scenario
from mocobench.tracks.simulated.tissues import rough_phase, tissue_decay
from mocobench.tracks.simulated.trajectories import draw_deformation, draw_trajectory, glide


def simulate(
    still: Slice,
    scenario: Scenario,
    seed: int,
    device: str = "cpu",
    companions: Collection[str] = (),
) -> Case:
    """Acquire `still` while it moves. All that is random follows from `seed`."""
    if scenario.is_real:
        raise UserError("Real motion cannot be simulated. Name another scenario.")
    # Each effect has a stream of its own, so turning one on changes no other. New ones go last.
    streams = np.random.default_rng(seed).spawn(6)
    motion_rng, noise_rng, order_rng, anatomy_rng, phase_rng, neighbours_rng = streams
    order = draw_order(scenario, still.measured, order_rng)
    motion = _draw_motion(scenario, order, still.image.shape, motion_rng)
    motion = replace(motion, phases=_draw_phases(scenario, order.shots, phase_rng)).to(device)
    shots, echoes = (torch.from_numpy(part).to(device) for part in (order.shots, order.echoes))
    measured = shots >= 0
    maps = _coil_maps(still, scenario.coils).to(device)
    phase = _added_phase(still, scenario, anatomy_rng)
    # Raw data brings its own noise, which moves with the head.
    noise = scenario.noise if still.synthesised else 0

    def acquire(offset: int, rng: Generator) -> tuple[Tensor, Callable[[], Tensor]]:
        """The k-space of the slice so many places on, and what gives its still image."""
        slab = torch.from_numpy(_slices(still, scenario, offset))
        slab = (slab if phase is None else slab * phase).to(device)
        if noise and scenario.noise_stage == "before":
            slab = slab + noise * white_noise(slab, rng)
        model = ForwardModel(
            motion, maps, measured, still.spacing, scenario.resampling, len(slab), still.slab_step
        )
        if scenario.echo_train_ms:
            times = order.echo_times(scenario.echo_train_ms)
            model = replace(model, decay=tissue_decay(slab, still.contrast, times))
        kspace = model.forward(slab)
        if noise and scenario.noise_stage == "after":
            kspace += noise * measured * _coil_noise(scenario, kspace, rng)
        return kspace, partial(model.still_image, slab)

    kspace, still_image = acquire(0, noise_rng)
    beside: dict[str, Tensor] = {}
    told = Scan(kspace, shots, still.spacing, echoes)
    scan = told if scenario.order_known else Scan.from_kspace(kspace, still.spacing)
    scan = replace(scan, companions=beside)  # Filled in below, so that it keeps its coil maps.
    if "neighbours" in companions and still.slab is not None:
        for name, offset in NEIGHBOURS.items():
            recorded, _ = acquire(offset, neighbours_rng)
            beside[name] = combine(recorded, scan.coil_maps, measured).abs()
    if "contrast" in companions and still.other_contrast is not None:
        beside["contrast"] = torch.tensor(still.other_contrast, device=device)
    labels = (
        {} if still.lesions is None else {"lesions": torch.tensor(still.lesions, device=device)}
    )
    names = still.subject, still.name, case_identity(still, scenario, seed)
    case = Case(scan, still_image(), motion, *names, labels, fold=still.fold)
    if scenario.order_known:
        return case
    return replace(case, withheld_shots=shots, withheld_echoes=echoes)


def _draw_motion(
    scenario: Scenario, order: LineOrder, shape: tuple[int, ...], rng: Generator
) -> Motion:
    shots = order.shots
    trajectory = draw_trajectory(scenario, shots.max() + 1, rng)
    states = torch.from_numpy(
        glide(trajectory, order, rng.spawn(1)[0]) if scenario.within_shot else trajectory[shots]
    )
    if scenario.reference_pose == "centre":
        centre = states[len(states) // 2].clone()
        states[:, :3] = relative_poses(states[:, :3], centre[:3])
        states[:, 3:] -= centre[3:]
    states = (states * torch.from_numpy(shots >= 0)[:, None]).float()
    motion = Motion(states[:, :3], states[:, 3:6] if scenario.through_plane else None)
    if scenario.trajectory != "periodic":
        return motion
    field = torch.from_numpy(draw_deformation((shape[0], shape[1]), rng)).float()
    return replace(motion, deformation=field, deformation_weights=states[:, 6])


def _draw_phases(scenario: Scenario, shots: np.ndarray, rng: Generator) -> Tensor | None:
    if not scenario.shot_phase:
        return None
    phases = rng.normal(0, scenario.shot_phase, shots.max() + 1)[shots]
    return torch.from_numpy((phases - phases[len(phases) // 2]) * (shots >= 0)).float()


def _added_phase(still: Slice, scenario: Scenario, rng: Generator) -> Tensor | None:
    """(readout, phase) unit phasors. Raw data keeps the phase that was measured."""
    if not (scenario.rough_phase and still.synthesised):
        return None
    angles = scenario.rough_phase * rough_phase(torch.from_numpy(still.image), still.spacing, rng)
    return torch.exp(1j * angles)


def _slices(still: Slice, scenario: Scenario, offset: int) -> np.ndarray:
    """(slice, readout, phase), with the slice `offset` places on in the middle."""
    if not (scenario.through_plane or offset):
        return still.image[None]
    if still.slab is None or len(still.slab) < 3:
        raise UserError(
            f"Through-plane motion needs the slices around {still.name}, and there are none. "
            "Use whole volumes, or leave that scenario out."
        )
    depth = len(still.slab)
    numbers = np.arange(depth) if scenario.through_plane else np.array([depth // 2])
    return still.slab.take(numbers + offset, axis=0, mode="clip")


def _coil_maps(still: Slice, coils: int) -> Tensor:
    """The scan's own coils where it has several, and simulated ones otherwise."""
    if coils > 1 and still.coil_images is not None and len(still.coil_images) > 1:
        kspace = fft(torch.from_numpy(still.coil_images))
        return estimate_maps(kspace, torch.from_numpy(still.measured))
    return ring_maps(coils, (still.image.shape[0], still.image.shape[1]))


def _coil_noise(scenario: Scenario, kspace: Tensor, rng: Generator) -> Tensor:
    white = white_noise(kspace, rng)
    if not scenario.has_coupled_noise:
        return white
    return couple_coils(white, scenario.noise_correlation, scenario.noise_spread, rng)
