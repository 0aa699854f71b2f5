"""Turn a still slice into a paired case."""

from dataclasses import replace

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from mocobench.core.case import Case
from mocobench.core.motion import Motion
from mocobench.core.scan import Scan
from mocobench.data.slices import Slice
from mocobench.errors import UserError
from mocobench.physics.coils import estimate_maps, ring_maps
from mocobench.physics.fourier import fft
from mocobench.physics.geometry import relative_poses
from mocobench.tracks.simulated.forward_model import ForwardModel
from mocobench.tracks.simulated.identity import case_identity
from mocobench.tracks.simulated.line_orders import assign_echoes, assign_shots
from mocobench.tracks.simulated.scenario import Scenario
from mocobench.tracks.simulated.trajectories import draw_deformation, draw_trajectory


def simulate(still: Slice, scenario: Scenario, seed: int, device: str = "cpu") -> Case:
    """Acquire `still` while it moves. All that is random follows from `seed`."""
    motion_rng, noise_rng = np.random.default_rng(seed).spawn(2)
    shots = assign_shots(scenario, still.measured)
    motion = _draw_motion(scenario, shots, still.image.shape, motion_rng).to(device)
    measured = torch.from_numpy(shots >= 0).to(device)
    slab = torch.from_numpy(_anatomy(still, scenario)).to(device)
    # Raw data brings its own noise, which moves with the head.
    noise = scenario.noise if still.synthesised else 0

    if noise and scenario.noise_stage == "before":
        slab = slab + noise * _complex_noise(slab, noise_rng)
    maps = _coil_maps(still, scenario.coils).to(device)
    encoding = ForwardModel(
        motion, maps, measured, still.spacing, scenario.resampling, len(slab), still.slab_step
    )
    kspace = encoding.forward(slab)
    if noise and scenario.noise_stage == "after":
        kspace += noise * measured * _complex_noise(kspace, noise_rng)

    echoes = torch.from_numpy(assign_echoes(shots)).to(device)
    scan = Scan(kspace, torch.from_numpy(shots).to(device), still.spacing, echoes)
    identity = case_identity(still, scenario, seed)
    return Case(scan, slab[len(slab) // 2], motion, still.subject, still.name, identity)


def _draw_motion(
    scenario: Scenario, shots: np.ndarray, shape: tuple[int, ...], rng: Generator
) -> Motion:
    states = torch.from_numpy(draw_trajectory(scenario, shots.max() + 1, rng)[shots])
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


def _anatomy(still: Slice, scenario: Scenario) -> np.ndarray:
    if not scenario.through_plane:
        return still.image[None]
    if still.slab is None or len(still.slab) < 3:
        raise UserError(
            f"Through-plane motion needs the slices around {still.name}, and there are none. "
            "Use whole volumes, or leave that scenario out."
        )
    return still.slab


def _coil_maps(still: Slice, coils: int) -> Tensor:
    """The scan's own coils where it has several, and simulated ones otherwise."""
    if coils > 1 and still.coil_images is not None and len(still.coil_images) > 1:
        kspace = fft(torch.from_numpy(still.coil_images))
        return estimate_maps(kspace, torch.from_numpy(still.measured))
    return ring_maps(coils, (still.image.shape[0], still.image.shape[1]))


def _complex_noise(like: Tensor, rng: Generator) -> Tensor:
    """Unit variance in the real and in the imaginary part."""
    parts = rng.standard_normal((*like.shape, 2), dtype=np.float32)
    return torch.view_as_complex(torch.from_numpy(parts)).to(like.device)
