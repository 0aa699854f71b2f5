"""The joint fit of an image and of the poses of its shots."""

import torch
from torch import Tensor

from mocobench.physics.fourier import fft, ifft
from mocobench.physics.solvers import conjugate_gradient
from mocobench.reconstruction.acquisition import Acquisition
from mocobench.reconstruction.measurement import Measurement
from mocobench.reconstruction.pose_step import PoseStep
from mocobench.reconstruction.prior import Prior, power, smooth
from mocobench.reconstruction.sensitivities import enlarge, fit_maps

MISFIT_GAIN = 2.0
ANCHOR = 0.05
FIT_BLUR = True


class Fit:
    """Minimises Σ |y − A(poses) x|² / variance + prior(x) + jumps(poses) over the lines in use."""

    def __init__(self, data: Measurement) -> None:
        self.data = data
        scan = data.scan
        self.image = scan.image()
        self.maps = scan.coil_maps
        if len(self.maps) > 1:
            self.maps = fit_maps(self.maps * self.image, self.image)
        self.poses = scan.kspace.real.new_zeros(data.shape[1], 3)
        """(phase, 3). Lines of one shot share a pose."""
        self.used = scan.measured.clone()
        self.variances = torch.full_like(self.poses[:, 0], data.noise)
        """(phase,): noise, plus whatever the model fails to explain of each line."""
        self.blur = 0.0
        self.expects_blur = False
        self._acquisition: tuple[tuple[Tensor, ...], Acquisition] | None = None

    @property
    def moved(self) -> Tensor:
        return self.poses.ne(0).any(1)

    def acquisition(self, lines: Tensor) -> Acquisition:
        return Acquisition(lines, self.poses[lines], self.maps, self.image, self.data.scan.spacing, self.blur)

    def improve(self, rounds: int, steps: int, free: Tensor | None = None) -> None:
        """Gauss-Newton rounds of `steps` conjugate gradients. Lines in `free` may change pose."""
        for _ in range(rounds):
            self._round(steps, free)

    def _round(self, steps: int, free: Tensor | None) -> None:
        lines = self.used.nonzero()[:, 0]
        model = self.acquisition(lines)
        samples = self.data.samples(lines)
        weights = model.in_band / self.variances[lines, None, None]
        prior = Prior(self.image, self.data.noise)
        residual = samples - model.forward(self.image)
        step = None
        if free is not None and free[lines].any():
            step = PoseStep(model.jacobian(self.image), weights, self.data.scan.shots, lines, self.poses, free)

        def normal(change: Tensor) -> Tensor:
            mapped = model.forward(change)
            if step:
                mapped = step.unexplained(mapped)
            return model.adjoint(weights * mapped) + prior.gradient(change)

        left = step.solve(residual)[1] if step else residual
        target = model.adjoint(weights * left) - prior.gradient(self.image)
        self.image = self.image + conjugate_gradient(normal, target, torch.zeros_like(target), steps)

        predicted = model.forward(self.image)
        residual = samples - predicted
        if step:
            change, residual = step.solve(residual)
            self.poses = self.poses + change
        residual = residual * model.in_band
        self.misfit = torch.zeros_like(self.variances).index_copy(0, lines, power(residual).mean((1, 2)))
        self.variances[lines] = (MISFIT_GAIN * self.misfit[lines]).clamp_min(self.data.noise)
        if self.expects_blur and len(model.moved):
            slope = -model.squared_frequency * predicted[model.moved]
            weighted = weights[model.moved] * slope
            gain = (weighted.conj() * residual[model.moved]).real.sum() / (weighted.conj() * slope).real.sum().clamp_min(1e-12)
            self.blur = max(0.0, self.blur + 2 * float(gain))
        if len(self.maps) > 1:
            self._refit_maps(lines, residual)

    def _refit_maps(self, lines: Tensor, residual: Tensor) -> None:
        kspace = torch.zeros_like(self.data.scan.kspace)
        kspace[..., lines] = residual.permute(2, 1, 0)
        # Fine detail in the residual lies where the head was then, not where the image has it.
        missing = smooth(ifft(kspace), max(self.data.shape) / 64)
        self.maps = fit_maps(enlarge(self.maps, self.data.shape) * self.image + missing, self.image)

    def final_image(self) -> Tensor:
        """The image that keeps the measured data, noise and all. The prior only fills the gaps."""
        lines = self.used.nonzero()[:, 0]
        model = self.acquisition(lines)
        weights = model.in_band * self.data.noise / self.variances[lines, None, None]

        def normal(change: Tensor) -> Tensor:
            return model.adjoint(weights * model.forward(change)) + ANCHOR * change

        target = model.adjoint(weights * (self.data.samples(lines) - model.forward(self.image)))
        image = self.image + conjugate_gradient(normal, target, torch.zeros_like(target), 6)
        if len(self.maps) == 1:
            kept = self.used & ~self.moved
            image = ifft(torch.where(kept, self.data.scan.kspace[0], fft(image)))
        return image
