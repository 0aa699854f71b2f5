# snakemake --cores all [--config KEY=VALUE ...]. The keys are in docs/configuration.md.

from snakemake.utils import min_version

min_version("9.27")


include: "workflow/rules/common.smk"


rule all:
    default_target: True
    input:
        expand(f"{OUT}{{table}}", table=TABLES),


include: "workflow/rules/data.smk"
include: "workflow/rules/simulate.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/correct.smk"
include: "workflow/rules/score.smk"
include: "workflow/rules/report.smk"


onstart:
    launch.start()


onsuccess:
    launch.finish(succeeded=True)


onerror:
    launch.finish(succeeded=False)
