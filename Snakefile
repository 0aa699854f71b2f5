# snakemake --cores all [--config KEY=VALUE ...]. The keys are in docs/configuration.md.

from mocobench.command_line import as_typed
from mocobench.workflow.benchmark import Benchmark

given = workflow.config_settings
bench = Benchmark(
    as_typed(config, given.configfiles, given.config_args), on_node=workflow.remote_exec
)


rule all:
    default_target: True
    input:
        list(bench.plan.jobs),


include: "workflow/rules/stages.smk"


onstart:
    bench.start(
        workflow.resource_settings.cores or 1, on_cluster=workflow.non_local_exec
    )


onsuccess:
    bench.finish()


onerror:
    bench.finish()
