# One rule per stage. They are wired alike: the plan says what each job needs and asks for.

import sys

from mocobench.workflow.tasks import RULES

for stage in RULES:

    rule:
        name:
            stage
        input:
            bench.ask(stage, "needs"),
        output:
            bench.stamp(stage),
        log:
            f"{bench.folder.logs}/{stage}/{{job}}.log",
        conda:
            "../../environment.yml"
        threads: bench.ask(stage, "batch.threads")
        resources:
            mem_mb=bench.ask(stage, "memory_mb"),
            runtime=bench.ask(stage, "minutes"),
            gpu=bench.ask(stage, "gpus"),
        params:
            python=sys.executable,
        shell:
            "{params.python:q} -P -m mocobench.workflow job {output:q} {log:q}"
