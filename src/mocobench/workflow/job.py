"""One job of a rule: the plan describes it, and the job's own process reads that description."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class Job:
    rule: str
    title: str
    inputs: dict[str, list[str]]
    recipe: dict[str, Any]
    """Arguments of the rule's script that shape the output."""
    where: dict[str, Any] = field(default_factory=dict)
    """Its other arguments. They hold paths, which may change with no effect on the output."""
    seconds: float = 0
    """How long one case may take on one core."""
    split: str = ""
    count: int = 1
    """So many cases of `split` are asked for. Without a split, it makes one file."""
    is_optional: bool = False
    """Whether it may make no case at all, where its split has no scans."""
    threads: int = 1
    limit: float | None = None
    conda: str | None = None
    key: str = ""
    """A digest of all that shapes the output, whatever it is made from."""
    output: str = ""

    @property
    def name(self) -> str:
        return Path(self.output).stem

    @property
    def gpus(self) -> int | None:
        return 1 if self.recipe.get("device") == "cuda" else None

    def as_text(self) -> str:
        """Without what Snakemake tracks itself, or must not take for a reason to run it again."""
        return json.dumps(vars(self) | {"inputs": {}, "seconds": 0}, default=str)
