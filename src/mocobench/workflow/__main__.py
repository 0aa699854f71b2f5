"""`python -m mocobench.workflow MODULE ARGUMENT...`: how a run starts its other processes."""

import signal
import sys
from importlib import import_module

# First of all, let Ctrl-C end the process without a word. Stored files are safe from any kill.
if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
import_module(f"mocobench.workflow.{sys.argv[1]}").main(*sys.argv[2:])
