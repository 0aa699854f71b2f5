"""`python -m benchmarks.training RUN`: where the time of each of a run's trainings goes.

Simulation and the cutting of patches are as the run measured them, in its worst scenario. Python's
overhead is all that a profile of some steps finds outside torch's operators, which counts the
profiler's own cost too.
"""

import sys
import time

from torch.profiler import ProfilerActivity, profile

from benchmarks.common import alone, paper_case
from mocobench import Run, Training
from mocobench.core.store import read_fields
from mocobench.plugins.discovery import find_method
from mocobench.plugins.method import Method

WARM_UP, STEPS = 3, 20


def profiled(name, parameters, matrix):
    """Seconds per step, and the share of them outside operators."""
    pair, method = paper_case((matrix, matrix), 8), Method(find_method(name), parameters)

    def run(steps):
        with profile(activities=[ProfilerActivity.CPU]) as found:
            started = time.perf_counter()
            method.with_steps("train", steps).train(Training(lambda _: pair, 0), 0)
            seconds = time.perf_counter() - started
        operators = (event for event in found.key_averages() if event.key.startswith("aten::"))
        return seconds, sum(event.self_cpu_time_total for event in operators) / 1e6

    run(WARM_UP)
    (short, inside_short), (long, inside_long) = run(STEPS), run(2 * STEPS)
    return (long - short) / STEPS, 1 - (inside_long - inside_short) / (long - short)


def main(folder):
    run = Run(folder)
    for entry in run.methods.values():
        trained = [name for name, files in entry.scenarios.items() if files.model]
        if not trained:
            continue
        shares = {s: read_fields(run.model_path(entry.name, s))["batch_share"] for s in trained}
        worst = max(shares, key=shares.get)
        parameters = entry.scenarios[worst].parameters
        step, python = alone(profiled, entry.method, parameters, run.settings.dataset.matrix)
        both = shares[worst] + (1 - shares[worst]) * python
        print(
            f"{entry.name}: {1000 * step:.0f} ms a step, Python {python:.0%}, batches "
            f"{min(shares.values()):.0%} to {shares[worst]:.0%} ({worst}), together {both:.0%}"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
