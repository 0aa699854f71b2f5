"""`publish.py DRAFT OUT`: move the tables, the figures and the report into place."""

import sys
from pathlib import Path

from mocobench.runs.output_folder import OutputFolder

draft, out = map(Path, sys.argv[1:])
OutputFolder(out).publish(draft)
