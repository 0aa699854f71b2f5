"""The joint fit of an image and of the poses of its shots."""

import math
from collections.abc import Callable
from copy import copy

import torch
from torch import Tensor

from mocobench.physics.fourier import fft, ifft, resize_centred
from mocobench.physics.geometry import relative_poses
from mocobench.physics.solvers import real_dot
from mocobench.rigid.acquisition import Acquisition
from mocobench.rigid.line_acquisition import LineAcquisition
from mocobench.rigid.measurement import Measurement
from mocobench.rigid.pose_step import PoseStep
from mocobench.rigid.prior import FILLING, FOCUSING, Prior, power
from mocobench.rigid.sensitivities import maps_at
from mocobench.rigid.shots.acquisition import ShotAcquisition

# Conjugate gradients in a round. The prior changes after each, so solving exactly is wasted.
STEPS, POSE_STEPS = 6, 4
# The image absorbs part of a line's error, so the misfit understates its variance.
MISFIT_GAIN = 2.0
# How much the final image trusts the prior's image, where a measured sample counts 1.
ANCHOR = 0.05
# A round that changes the image by less than this share of the noise's power is the last.
CONVERGED = 0.03
# A shot is doubted once its misfit is this many times the usual one, and no further past that many.
LEAST_EXCESS, MOST_EXCESS = 1.2, 12.0
# Between shots the head moves about this far in mm or degrees, or else it jumps.
DRIFT = 0.03


class Fit:
    """Minimises Σ |y − A(poses) x|² / variance + prior(x) + jumps(poses) over the lines in use."""

    def __init__(self, data: Measurement, drift: float = DRIFT) -> None:
        self.data, self.drift = data, drift
        self.image, self.maps = data.first_guess
        self.poses = data.scan.kspace.real.new_zeros(data.shape[1], 3)
        """(phase, 3). Lines of one shot share a pose."""
        self.phases = torch.zeros_like(self.poses[:, 0])
        """(phase,) in radians. Only shots of several lines can tell theirs from a shift."""
        self.used = data.scan.measured.clone()
        self.misfit = torch.zeros_like(self.phases)
        """(phase,): the mean power that the model left unexplained, in units of the noise."""

    @property
    def moved(self) -> Tensor:
        return self.poses.ne(0).any(1)

    @property
    def dropped(self) -> Tensor:
        return self.data.scan.measured & ~self.used

    def resized(self, data: Measurement) -> Fit:
        """At another resolution. A new line starts as the shot that is nearest in time."""
        fit, known = copy(self), self.data.scan
        nearest = (data.scan.shots[:, None] - known.shots[known.measured]).abs().argmin(1)
        nearest, measured = known.measured.nonzero()[nearest, 0], data.scan.measured
        fit.data, fit.used, fit.misfit = data, measured.clone(), 0.0 * measured
        fit.poses, fit.phases = self.poses[nearest] * measured[:, None], self.phases[nearest]
        gain = math.sqrt(math.prod(data.shape) / self.image.numel())
        fit.image = gain * ifft(resize_centred(fft(self.image), data.shape))
        return fit

    def take_as_rest(self, line: int) -> None:
        """Move the image to the pose and the phase of `line`, and count all others from those."""
        self.count_from(self.poses[line])
        self.image = self.image * torch.exp(1j * self.phases[line])
        self.phases = self.phases - self.phases[line]

    def count_from(self, pose: Tensor) -> None:
        """Move the image to `pose` (3,), and count all poses from that."""
        every_line = torch.arange(len(self.used), device=self.used.device)
        poses, one_coil = pose.expand_as(self.poses), self.data.strongest(1)
        seen = LineAcquisition(one_coil, every_line, poses, self.maps[:1], self.image)
        self.image = ifft((seen.forward(self.image) * seen.in_band)[:, 0].T)
        differs = (self.poses != pose).any(1) & self.data.scan.measured
        self.poses = relative_poses(self.poses, pose) * differs[:, None]

    def swap_maps(self, maps: Tensor) -> None:
        """Take other maps, and give the image the phase that goes with them."""
        old, new = (maps_at(each, self.data.shape) for each in (self.maps, maps))
        self.image, self.maps = self.image * (new.conj() * old).sum(0).sgn(), maps

    def improve(
        self,
        rounds: int,
        free: Tensor | None = None,
        heat: float = 0,
        distrust: float = MISFIT_GAIN,
    ) -> None:
        """Gauss-Newton rounds, in which the lines in `free` (phase,) may change pose.

        A line's variance is `distrust` times its misfit, and at least the noise, or `heat`².
        Rounds that are hot, or have `free` lines, take the prior that best judges focus.
        """
        for _ in range(rounds):
            self._round(free, heat, distrust)

    def converge(self, most_rounds: int) -> None:
        """Rounds with the poses fixed, until the image hardly changes."""
        for _ in range(most_rounds):
            before = self.image
            self.improve(1)
            if power(self.image - before).mean() < CONVERGED * self.data.noise:
                return

    def errors(self, chosen: Tensor) -> Tensor:
        """For each line in `chosen` (phase,), its mean squared error in units of the noise."""
        model = self.model(chosen)
        residual = (self._samples(model) - model.forward(self.image)) * model.in_band
        return (_coil_power(residual).mean(1) / self.data.noise)[model.lines.argsort()]

    def cost(self) -> float:
        """The negative log posterior per pixel. A dropped line pays for all of its misfit."""
        misfit = self.errors(self.data.scan.measured)
        variances = misfit.clamp_min(1)
        data_term = (variances.log() + misfit / variances).sum() / self.data.shape[1]
        return float(
            len(self.maps) * data_term + Prior(self.image, self.data.noise, FOCUSING).energy()
        )

    def final_image(self) -> Tensor:
        """On the scan's scale. It keeps the data, noise and all: the prior only fills the gaps."""
        model = self.model(self.used)
        # Motion spoils a whole shot. One line's misfit is a change of contrast, and is kept.
        misfit, (of_shot, doubt) = self.misfit[model.lines], self._judge_shots(model.lines)
        misfit = doubt * torch.where(doubt > 1, misfit, misfit.minimum(of_shot))
        weights = _weights(model, (MISFIT_GAIN * misfit).clamp_min(1))
        residual = (self._samples(model) - model.forward(self.image)).mul_(weights)
        start = torch.zeros_like(self.image)
        change, _ = _solve(model, weights, residual, None, lambda x: ANCHOR * x, start, STEPS)
        image = self.image + change
        if len(self.maps) == 1:
            kept = self.used & ~self.moved & (self.phases == 0)
            image = ifft(torch.where(kept, self.data.scan.kspace[0], fft(image)))
        return image * self.data.scale

    def model(self, chosen: Tensor) -> Acquisition:
        """Of the lines in `chosen` (phase,), in an order of its own."""
        if layout := self.data.shot_layout(chosen):
            return ShotAcquisition(self.data, layout, self.poses, self.maps)
        lines = chosen.nonzero()[:, 0]
        return LineAcquisition(self.data, lines, self.poses[lines], self.maps, self.image)

    def _judge_shots(self, lines: Tensor) -> tuple[Tensor, Tensor]:
        """For each of `lines`, its shot's typical misfit, and how much less to trust that shot.

        The image absorbs most of a shot's error, so even a small excess betrays a large one.
        """
        shots, misfit = self.data.scan.shots[lines], self.misfit[lines]
        of_shot = torch.where(shots[:, None] == shots, misfit, torch.nan).nanmedian(1).values
        if not self.data.has_shot_phases:
            return of_shot, torch.ones_like(of_shot)
        excess = of_shot / of_shot.median().clamp_min(1e-6)
        return of_shot, (excess.clamp(LEAST_EXCESS, MOST_EXCESS) / LEAST_EXCESS).square()

    def _samples(self, model: Acquisition) -> Tensor:
        if not self.phases.any():
            return model.samples
        return model.samples * torch.exp(-1j * self.phases[model.lines, None, None])

    def _round(self, free: Tensor | None, heat: float, distrust: float) -> None:
        model, scan, noise = self.model(self.used), self.data.scan, self.data.noise
        floor = max(noise, heat**2)
        # While poses are sought, a shot that fits badly is the one to listen to.
        misfit = self.misfit[model.lines] * (1 if heat else self._judge_shots(model.lines)[1])
        variances = (noise * distrust * misfit).clamp_min(floor)
        weights = _weights(model, variances)
        seeks_poses = heat > 0 or free is not None
        emphasis, steps = (FOCUSING, POSE_STEPS) if seeks_poses else (FILLING, STEPS)
        prior = Prior(self.image, floor, emphasis)
        predicted = model.forward(self.image)
        step = None
        if free is not None and free[model.lines].any():
            slopes = model.jacobian(self.image)
            slopes += [1j * predicted] if self.data.has_shot_phases else []
            step = PoseStep(model, slopes, weights, scan.shots, free, self.drift, heat > 0)

        residual = (self._samples(model) - predicted).mul_(weights)
        self.image, residual = _solve(
            model, weights, residual, step, prior.gradient, self.image, steps
        )
        if step:
            change, residual = step.solve(residual)
            self.poses, self.phases = self.poses + change[:, :3], self.phases + change[:, 3:].sum(1)
        residual = residual.mul_(variances.sqrt()[:, None, None] + 0j)
        # Without the middle of the readout, where the prior misjudges any faint background.
        outer = (model.steps.abs() > self.data.shape[0] // 32) * model.in_band[:, 0]
        misfit = (_coil_power(residual) * outer).sum(1) / outer.sum(1).clamp_min(1) / noise
        self.misfit = torch.zeros_like(self.misfit).index_copy(0, model.lines, misfit)
        if len(self.maps) > 1:
            self.maps = model.better_maps(self.image, residual)


def _weights(model: Acquisition, variances: Tensor) -> Tensor:
    """One over each sample's deviation. Complex, since torch is slow to mix types."""
    return model.in_band * variances.rsqrt()[:, None, None] + 0j


def _coil_power(residual: Tensor) -> Tensor:
    """(line, readout): the mean over the coils."""
    return torch.view_as_real(residual).flatten(2).square().mean(1).unflatten(1, (-1, 2)).sum(2)


def _solve(
    model: Acquisition,
    weights: Tensor,
    residual: Tensor,
    step: PoseStep | None,
    penalty: Callable[[Tensor], Tensor],
    start: Tensor,
    steps: int,
) -> tuple[Tensor, Tensor]:
    """A better image than `start` under a quadratic penalty, and the residual that it leaves.

    Conjugate gradients on the samples' side, which keep that residual at no cost.
    """
    left = step.solve(residual)[1] if step else residual
    image, slope = start, model.adjoint(weights * left) - penalty(start)
    direction, energy = slope, _dot(slope, slope)
    for remaining in reversed(range(steps)):
        mapped, penalised = model.forward(direction).mul_(weights), penalty(direction)
        left = step.unexplained(mapped) if step else mapped
        length = energy / max(_dot(mapped, left) + _dot(direction, penalised), 1e-30)
        image = image.add(direction, alpha=length)
        residual.sub_(mapped, alpha=length)
        if remaining:
            slope = slope.sub(model.adjoint(left.mul_(weights)).add_(penalised), alpha=length)
            previous, energy = energy, _dot(slope, slope)
            direction = slope.add(direction, alpha=energy / max(previous, 1e-30))
    return image, residual


def _dot(left: Tensor, right: Tensor) -> float:
    return float(real_dot(left, right))
