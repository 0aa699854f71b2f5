"""Applying a method to a scan of the user's, where no reference would show a harm."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from mocobench.core.scan import Result, Scan
from mocobench.errors import Skip
from mocobench.physics.coils import has_gaps
from mocobench.physics.groups import line_groups
from mocobench.plugins.method import Method
from mocobench.plugins.motion_model import KINDS
from mocobench.rigid.correction import estimate_motion
from mocobench.rigid.echo_trains import count_shots, interleaved, lacks_order, period
from mocobench.rigid.measurement import Measurement
from mocobench.rigid.search import Reach
from mocobench.rigid.trajectory import fit_trajectory

NO_EVIDENCE = "no evidence of motion"
# Within this many mm or degrees, a head counts as back at rest.
AT_REST = 0.5
# Motion that goes on for more than this share of the lines is lasting.
LONGEST_EXCURSION = 1 / 8


@dataclass(frozen=True)
class Correction(Result):
    action: str = ""
    """What was done, in words."""


@dataclass(frozen=True)
class Corrector:
    method: Method
    detector: Method | None
    is_raw: bool
    """Whether the k-space was measured, and not computed from a magnitude image."""
    needs_evidence: bool
    """Whether to run the method only on slices that show motion of a kind that it is made for."""

    def apply(
        self,
        scan: Scan,
        seed: int = 0,
        count: int | None = None,
        other_slices: Sequence[Result] = (),
    ) -> Correction:
        """`count` is a number of interleaved shots that all slices showed together."""
        given = scan = scan.to(self.method.device)
        before = uncorrected(scan)
        try:
            if not scan.measured.any():
                raise Skip("it is blank")
            if self.is_raw and lacks_order(scan):
                count = count or self._count_shots(Measurement.of(scan))
                scan = interleaved(scan, count) if count else scan
            mask = self._detect(scan)
            if self.is_raw and self.needs_evidence:
                self._check_motion(scan, mask)
            result = self.method.correct(
                scan.to(scan.kspace.device), seed, mask, None, other_slices
            )
        except Skip as reason:
            return Correction(before, action=f"left as it was: {reason}")
        shots = scan.shots.cpu() if result.shots is None else result.shots
        result = replace(result, shots=shots)
        if torch.equal(result.image.abs().float(), before.abs()):
            looked = result.poses is not None or result.mask is not None
            action = f"left as it was: {NO_EVIDENCE}" if looked else "left as it was"
        else:
            action = ", ".join(self._describe(given, result))
        return Correction(**vars(result), action=action)

    def _count_shots(self, data: Measurement) -> int | None:
        if (count := count_shots([data])) or self.method.declaration.constants.get("FINDS_SHOTS"):
            return count
        return period([fit_trajectory(data.strongest(1)).poses[data.scan.measured]])

    def _detect(self, scan: Scan) -> Tensor | None:
        found = self.detector.correct(scan, 0).mask if self.detector else None
        return None if found is None else found.to(scan.kspace.device)

    def _check_motion(self, scan: Scan, mask: Tensor | None) -> None:
        if scan.dimensions != 2:
            raise Skip("only 2D scans can be tested for motion")
        found = estimate_motion(scan, mask, Reach())
        if found.poses is None or found.mask is None or not found.mask.any():
            raise Skip(NO_EVIDENCE)
        runs = line_groups(found.poses[scan.measured].norm(dim=1) > AT_REST)
        longest = runs[runs >= 0].bincount(minlength=1).max()
        holds = {
            "interleaved": _is_multishot(scan, found),
            "lasting": longest > LONGEST_EXCURSION * len(runs),
            "undersampled": has_gaps(scan.measured),
        }
        declaration = self.method.declaration
        for kind, is_held in holds.items():
            if is_held and kind not in (declaration.motion_model or KINDS):
                raise Skip(
                    f"it moved, but outside the model of {declaration.title} ({KINDS[kind]})"
                )

    def _describe(self, scan: Scan, result: Result) -> list[str]:
        parts = [f"changed by {self.method.declaration.title}"]
        if result.mask is not None:
            parts.append(f"on {int(result.mask.sum())} of {int(scan.measured.sum())} lines")
        if result.poses is not None:
            turn = result.poses[..., : -scan.dimensions].abs().max()
            shift = result.poses[..., -scan.dimensions :].float().norm(dim=-1).max()
            parts.append(f"by up to {turn:.1f}° and {shift:.1f} mm")
        if not self.is_raw:
            return [*parts, "with no test for motion, which needs raw data"]
        if not lacks_order(scan):
            return parts
        if result.shots is not None and _is_multishot(scan, result):
            count = int(result.shots.max()) + 1
            return [*parts, f"in {count} interleaved shots found from the data"]
        return [*parts, "taken as acquired line by line"]


def _is_multishot(scan: Scan, result: Result) -> bool:
    return (scan if result.shots is None else replace(scan, shots=result.shots)).is_multishot


def uncorrected(scan: Scan) -> Tensor:
    """On the CPU."""
    return (scan.image() if scan.measured.any() else torch.zeros_like(scan.kspace[0])).cpu()
