"""Where a variant's network comes from: other motion, a file of weights, or another run."""

from dataclasses import dataclass
from typing import Any

from mocobench.config import Settings, Variant
from mocobench.errors import UserError, unknown
from mocobench.plugins.declaration import OF_THE_MODEL, Declaration
from mocobench.runs.stored import StoredRun

WEIGHT_FILES = (".safetensors", ".h5")


@dataclass(frozen=True)
class Lender:
    run: StoredRun
    row: str

    def scenario_for(self, name: str) -> str:
        return name if name in self.run.scenarios else self.run.scenario_or_first(None)


def start_of(
    name: str, variant: Variant, method: Declaration, settings: Settings
) -> dict[str, Any]:
    """An entrant's `training`, `weights` and `lender`."""
    training, weights = variant.training, variant.weights
    if (training is not None or weights or variant.run) and not method.is_trained:
        raise UserError(
            f"The variant '{name}' sets training, weights or run, but {variant.method} has no "
            "network. Remove that."
        )
    if isinstance(training, str):
        if training not in settings.motion:
            raise unknown(f"scenario for the training of '{name}':", training, settings.motion)
        unchanged = settings.motion[training].changed({})
        training = unchanged.for_training().model_dump(exclude={"training"})
    if method.learns_from == "stills" and training and "trajectory" in training:
        raise UserError(
            f"{variant.method} learns from still images alone, so the variant '{name}' cannot "
            "give it motion. Remove its `training`."
        )
    if weights and not (weights.is_file() and weights.suffix.lower() in WEIGHT_FILES):
        raise UserError(
            f"The weights of '{name}', {weights}, are no {' or '.join(WEIGHT_FILES)} file. Pickles "
            "are not loaded: write the state_dict with safetensors.torch.save_file."
        )
    lender = variant.run and Lender(StoredRun(variant.run), variant.row or variant.method)
    return {"training": training, "weights": weights and weights.resolve(), "lender": lender}


def lent_parameters(
    name: str, lender: Lender, variant: Variant, method: Declaration
) -> dict[str, Any]:
    entry = lender.run.entry(lender.row)
    if entry.method != variant.method or entry.select:
        raise UserError(
            f"The variant '{name}' cannot borrow {lender.row} of {lender.run.folder}, which is "
            f"another method or the winner of a sweep. Name a plain row of {variant.method}."
        )
    trained = {method.key(f, name) for f in OF_THE_MODEL for name in method.functions[f].parameters}
    for setting in (*variant.parameters, *variant.sweep):
        if trained.intersection(method.keys_of(setting)):
            raise UserError(
                f"The variant '{name}' borrows its network, so it cannot set {setting}."
            )
    lent = {
        key: value for name, value in entry.candidates[0].items() for key in method.keys_of(name)
    }
    return lent | variant.parameters
