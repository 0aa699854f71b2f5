# A stored file's name ends in a digest of its settings. `launch` knows what each is made from.

import sys

from mocobench.workflow import SCRIPTS
from mocobench.workflow.launch import Launch

launch = Launch(config, workflow)

OUT = f"{launch.out}/".removeprefix("./")
WORK, LOGS = f"{OUT}work", f"{OUT}logs"
TABLES = ["table1.md", "table1.tex", "table1.csv", "scores.csv", "report.html"]


wildcard_constraints:
    name=r"\w+-[0-9a-f]{12}",


def memory(each):
    """MB for each of a job's workers."""
    return lambda wildcards, threads: each * threads
