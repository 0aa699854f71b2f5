"""Cases of real motion: a scan in which a person moved, and an image in which they lay still."""

from collections.abc import Mapping

from torch import Tensor

from mocobench.core.case import Case
from mocobench.core.scan import Scan
from mocobench.errors import UserError
from mocobench.seeds import array_digest, digest


def paired_case(
    moving: Scan,
    still: Tensor,
    subject: str,
    name: str,
    *,
    labels: Mapping[str, Tensor] | None = None,
    source: str = "",
) -> Case:
    """A case with no true motion. `still` and `labels` must already lie on the scan's pixels.

    The identity follows from the arrays' bytes. Where those were computed, and so differ in
    rounding between machines, give a digest of the files and their preparation as `source`.
    """
    labels = dict(labels or {})
    named = {"still image": still} | {f"label '{key}'": x for key, x in labels.items()}
    for what, image in named.items():
        if image.shape != moving.shape:
            raise UserError(
                f"The {what} of {name} has shape {tuple(image.shape)}. Resample it to the moving "
                f"scan's {moving.shape}."
            )
    arrays = (moving.kspace, moving.shots, still)
    source = source or digest([array_digest(x.numpy(force=True)) for x in arrays], moving.spacing)
    return Case(moving, still, None, subject, name, digest("paired", source), labels)
