"""The joint fit of an image and of the poses of its shots."""

import torch
from torch import Tensor

from mocobench.physics.fourier import centred_axis, fft, ifft
from mocobench.physics.solvers import conjugate_gradient
from mocobench.rigid.acquisition import Acquisition
from mocobench.rigid.measurement import Measurement
from mocobench.rigid.pose_step import PoseStep
from mocobench.rigid.prior import FILLING, FOCUSING, Prior, power, smooth
from mocobench.rigid.sensitivities import enlarge, fit_maps

# Conjugate gradients in a round. The prior changes after each, so solving exactly is wasted.
STEPS, HOT_STEPS = 6, 4
# The image absorbs part of a line's error, so the misfit understates its variance.
MISFIT_GAIN = 2.0
# How much the final image trusts the prior's image, where a measured sample counts 1.
ANCHOR = 0.05
# Between shots the head moves about this far in mm or degrees, or else it jumps.
DRIFT = 0.03


class Fit:
    """Minimises Σ |y − A(poses) x|² / variance + prior(x) + jumps(poses) over the lines in use."""

    def __init__(self, data: Measurement, drift: float = DRIFT) -> None:
        self.data, self.drift = data, drift
        scan = data.scan
        self.image = scan.image()
        self.maps = scan.coil_maps
        if len(self.maps) > 1:
            self.maps = fit_maps(self.maps * self.image, self.image)
        self.poses = scan.kspace.real.new_zeros(data.shape[1], 3)
        """(phase, 3). Lines of one shot share a pose."""
        self.used = scan.measured.clone()
        self.misfit = torch.zeros_like(self.poses[:, 0])
        """(phase,): the mean power that the model left unexplained, in units of the noise."""
        self.blur = 0.0
        """How much sharpness moved lines have lost; see `Acquisition`."""

    @property
    def moved(self) -> Tensor:
        return self.poses.ne(0).any(1)

    @property
    def dropped(self) -> Tensor:
        return self.data.scan.measured & ~self.used

    def improve(
        self,
        rounds: int,
        free: Tensor | None = None,
        heat: float = 0,
        distrust: float = MISFIT_GAIN,
    ) -> None:
        """Gauss-Newton rounds, in which the lines in `free` (phase,) may change pose.

        A line's variance is `distrust` times its misfit, and at least the noise, or `heat`².
        Hot rounds serve to find poses, so they take the prior that best judges focus.
        """
        for _ in range(rounds):
            self._round(free, heat, distrust)

    def errors(self, chosen: Tensor) -> Tensor:
        """For each line in `chosen` (phase,), its mean squared error in units of the noise."""
        _, model, samples = self._model(chosen)
        residual = (samples - model.forward(self.image)) * model.in_band
        return power(residual).mean((1, 2)) / self.data.noise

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
        lines, model, samples = self._model(self.used)
        # Motion spoils a whole shot. One line's misfit is a change of contrast, and is kept.
        shots, misfit = self.data.scan.shots[lines], self.misfit[lines]
        of_shot = torch.where(shots[:, None] == shots, misfit, torch.nan).nanmedian(1).values
        weights = (
            model.in_band / (MISFIT_GAIN * misfit.minimum(of_shot)).clamp_min(1)[:, None, None]
        )

        def normal(image: Tensor) -> Tensor:
            return model.adjoint(weights * model.forward(image)) + ANCHOR * image

        target = model.adjoint(weights * samples) + ANCHOR * self.image
        image = conjugate_gradient(normal, target, self.image, STEPS)
        if len(self.maps) == 1:
            kept = self.used & ~self.moved
            image = ifft(torch.where(kept, self.data.scan.kspace[0], fft(image)))
        return image * self.data.scale

    def _model(self, chosen: Tensor) -> tuple[Tensor, Acquisition, Tensor]:
        lines = chosen.nonzero()[:, 0]
        spacing = self.data.scan.spacing
        model = Acquisition(lines, self.poses[lines], self.maps, self.image, spacing, self.blur)
        return lines, model, self.data.samples(lines)

    def _round(self, free: Tensor | None, heat: float, distrust: float) -> None:
        lines, model, samples = self._model(self.used)
        floor = max(self.data.noise, heat**2)
        variances = (self.data.noise * distrust * self.misfit[lines]).clamp_min(floor)
        weights = model.in_band / variances[:, None, None]
        emphasis, steps = (FOCUSING, HOT_STEPS) if heat else (FILLING, STEPS)
        prior = Prior(self.image, floor, emphasis)
        step = None
        if free is not None and free[lines].any():
            shots = self.data.scan.shots
            step = PoseStep(model, self.image, weights, shots, free, self.drift)

        def normal(image: Tensor) -> Tensor:
            mapped = model.forward(image)
            if step:
                mapped = step.unexplained(mapped)
            return model.adjoint(weights * mapped) + prior.gradient(image)

        target = model.adjoint(weights * (step.solve(samples)[1] if step else samples))
        self.image = conjugate_gradient(normal, target, self.image, steps)

        predicted = model.forward(self.image)
        residual = samples - predicted
        if step:
            change, residual = step.solve(residual)
            self.poses = self.poses + change
        residual = residual * model.in_band
        self.misfit = torch.zeros_like(self.misfit).index_copy(0, lines, self._line_power(residual))
        # Only lines at rest can tell a blur of the moved ones from a blur of the image.
        if len(model.moved) and len(model.still) >= len(lines) / 2:
            self._refit_blur(model, predicted, residual, weights)
        if len(self.maps) > 1:
            self._refit_maps(lines, residual)

    def _line_power(self, residual: Tensor) -> Tensor:
        """Without the middle of the readout, where the prior misjudges any faint background."""
        length = self.data.shape[0]
        outer = centred_axis(length, residual.device).abs() > length // 32
        return power(residual).mean(2)[:, outer].mean(1) / self.data.noise

    def _refit_blur(
        self, model: Acquisition, predicted: Tensor, residual: Tensor, weights: Tensor
    ) -> None:
        slope = -model.squared_frequency * predicted[model.moved]
        weighted = weights[model.moved] * slope.conj()
        curvature = (weighted * slope).real.sum().clamp_min(1e-12)
        change = (weighted * residual[model.moved]).real.sum() / curvature
        self.blur = max(0.0, self.blur + MISFIT_GAIN * float(change))

    def _refit_maps(self, lines: Tensor, residual: Tensor) -> None:
        kspace = torch.zeros_like(self.data.scan.kspace)
        kspace[..., lines] = residual.permute(2, 1, 0)
        # Fine detail in the residual lies where the head was then, not where the image has it.
        missing = smooth(ifft(kspace), max(self.data.shape) / 64)
        self.maps = fit_maps(enlarge(self.maps, self.data.shape) * self.image + missing, self.image)
