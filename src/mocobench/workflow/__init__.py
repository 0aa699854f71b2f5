"""What the Snakemake rules call: the plan of a run, and the jobs of its stages."""

import sys

from mocobench.project import PROJECT

SCRIPTS = PROJECT / "workflow" / "scripts"
PROGRAM = [sys.executable, "-P", "-m", "mocobench.workflow"]
LAUNCH = "MOCOBENCH_LAUNCH"
"""The variable for what only the launching process knows. Jobs inherit it, also on a cluster."""
