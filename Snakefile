# snakemake --cores all [--config KEY=VALUE ...]. The keys are in docs/configuration.md.

from mocobench.workflow.benchmark import Benchmark

bench = Benchmark(config, on_node=workflow.remote_exec)


rule all:
    default_target: True
    input:
        list(bench.plan.jobs),


include: "workflow/rules/stages.smk"


onstart:
    bench.start(workflow.resource_settings.cores or 1)


onsuccess:
    bench.finish()


onerror:
    bench.finish()
