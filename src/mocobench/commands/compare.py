"""`mocobench compare A B`: show where two runs differ."""

from pathlib import Path

from mocobench.reporting.difference import score_difference, settings_difference
from mocobench.reporting.markdown import to_markdown
from mocobench.reporting.run import Run


def main(first: Path, second: Path) -> None:
    runs = Run(first), Run(second)
    print(to_markdown(settings_difference(*runs)), to_markdown(score_difference(*runs)), sep="\n")
