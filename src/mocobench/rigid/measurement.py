"""A scan as the solvers want it: few coils, a peak of 1, and a known level of noise."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from mocobench.core.scan import Scan
from mocobench.errors import Skip
from mocobench.physics.coils import strongest_mixtures
from mocobench.physics.fourier import centred_axis, ifft, resize_centred
from mocobench.physics.geometry import Spacing
from mocobench.rigid.prior import power
from mocobench.rigid.sensitivities import fit_maps
from mocobench.rigid.shots.layout import ShotLayout

# With fewer samples a side, an image has no background or edges to judge poses by.
SMALLEST = 16
# Further virtual coils cost time, and hold little but noise.
MOST_COILS = 12
# No model of a scan is better than this share of its peak, however little noise there is.
NOISE_FLOOR = 2e-3


@dataclass(frozen=True)
class Measurement:
    scan: Scan
    """Scaled, with virtual coils from the strongest down, and shots counted without gaps."""
    scale: float
    noise: float
    """The variance of one complex sample."""
    is_timed: bool = True
    """Whether the scan's shots are those that the scanner acquired."""

    @classmethod
    def of(cls, scan: Scan) -> Measurement:
        if min(scan.kspace.shape[1], int(scan.measured.sum())) < SMALLEST:
            raise Skip(f"the scan has fewer than {SMALLEST} lines, or samples in a line")
        scale = float(ifft(scan.kspace).abs().double().norm(dim=0).max())
        if not scale:
            raise Skip("the scan is blank")
        kspace = _virtual_coils((scan.kspace / scale).to(torch.complex64))
        shots = scan.shots.unique(return_inverse=True)[1] - int(not scan.measured.all())
        noise = max(_noise(kspace, scan.measured), NOISE_FLOOR**2)
        return cls(Scan(kspace, shots, scan.spacing), scale, noise)

    @property
    def shape(self) -> tuple[int, int]:
        return self.scan.kspace.shape[1], self.scan.kspace.shape[2]

    @property
    def distances(self) -> Tensor:
        """(phase,): how many lines each is from the centre of k-space."""
        return centred_axis(self.shape[1], self.scan.shots.device).abs()

    @property
    def time_order(self) -> Tensor:
        """The measured lines, from the first acquired to the last."""
        order = self.scan.shots.argsort(stable=True)
        return order[self.scan.measured[order]]

    @cached_property
    def has_shot_phases(self) -> bool:
        return self.is_timed and self.scan.is_multishot

    @cached_property
    def central_line(self) -> int:
        """The measured line nearest the centre of k-space. Its pose is the resting one."""
        return int(self.distances.where(self.scan.measured, self.shape[1]).argmin())

    @cached_property
    def first_guess(self) -> tuple[Tensor, Tensor]:
        """The image and the smooth maps of a head that did not move."""
        image = self.scan.image()
        return image, fit_maps(self.scan.coil_maps * power(image), power(image))

    def samples(self, lines: Tensor) -> Tensor:
        """(line, coil, readout)."""
        return self.scan.kspace.permute(2, 0, 1)[lines].contiguous()

    def shot_layout(self, chosen: Tensor) -> ShotLayout | None:
        """Of the lines in `chosen` (phase,), if moving the image for each shot is the quick way."""
        if not (chosen.is_cpu and self.scan.is_multishot):
            return None
        if (key := chosen.numpy().tobytes()) not in self._layouts:
            self._layouts[key] = ShotLayout(self.scan.kspace, self.scan.shots.where(chosen, -1))
        return self._layouts[key] if self._layouts[key].is_quick else None

    @cached_property
    def _layouts(self) -> dict[bytes, ShotLayout]:
        return {}

    def grouped(self, groups: Tensor) -> Measurement:
        """With lines that share a pose in place of the shots, which alone can have phases."""
        shots = groups.where(self.scan.measured, -1)
        return replace(self, scan=replace(self.scan, shots=shots), is_timed=False)

    def strongest(self, coils: int) -> Measurement:
        return replace(self, scan=replace(self.scan, kspace=self.scan.kspace[:coils]))

    def reduced(self, size: int) -> Measurement:
        """With about `size` pixels a side, or as it is if it has fewer."""
        return self.coarse(math.sqrt(math.prod(self.shape)) / size)

    def coarse(self, factor: float) -> Measurement:
        """The centre of k-space, which makes pixels `factor` times as wide."""
        if factor <= 1:
            return self
        return self.cropped(*(round(length / factor) for length in self.shape))

    def cropped(self, height: int, width: int) -> Measurement:
        """The central `height` samples of the central `width` lines."""
        factor = math.sqrt(math.prod(self.shape) / (height * width))
        shots = resize_centred(self.scan.shots[None], (1, width))[0]
        along_readout, along_phase = self.scan.spacing
        spacing = (along_readout * self.shape[0] / height, along_phase * self.shape[1] / width)
        kspace = resize_centred(self.scan.kspace, (height, width)) / factor
        return replace(self, scan=Scan(kspace, shots, spacing), scale=self.scale * factor)


def frequencies(shape: tuple[int, int], spacing: Spacing, lines: Tensor) -> Tensor:
    """(line, readout) in cycles per mm: along readout, plus i times along phase."""
    along_readout = centred_axis(shape[0], lines.device) / (shape[0] * spacing[0])
    along_phase = (lines - shape[1] // 2) / (shape[1] * spacing[1])
    return along_readout + 1j * along_phase[:, None]


def _virtual_coils(kspace: Tensor) -> Tensor:
    if len(kspace) == 1:
        return kspace
    return torch.tensordot(strongest_mixtures(kspace, MOST_COILS).mH, kspace, 1)


def _noise(kspace: Tensor, measured: Tensor) -> float:
    """The power of the outer lines, at the quietest positions along the readout."""
    distances = centred_axis(len(measured), measured.device).abs()
    outer = measured & (distances >= distances[measured].max() // 2)
    return float(power(ifft(kspace[..., outer], (-2,))).mean((0, 2)).quantile(0.1))
