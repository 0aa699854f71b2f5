rule score:
    """Every method's scores on one scenario."""
    input:
        case=launch.inputs("case"),
        results=launch.inputs("results"),
    output:
        f"{WORK}/score/{{name}}.json",
    log:
        f"{LOGS}/score/{{name}}.log",
    conda:
        launch.of_job("conda")
    threads: launch.workers
    resources:
        mem_mb=memory(2000),
        runtime=launch.minutes,
    params:
        command=launch.command,
    shell:
        "{params.command:q} {output:q} {log:q} {threads}"
        " --case {input.case:q} --results {input.results:q}"


rule select:
    """The winner of a sweep, by its scores on validation subjects."""
    input:
        scores=launch.inputs("scores"),
    output:
        f"{WORK}/select/{{name}}.json",
    log:
        f"{LOGS}/select/{{name}}.log",
    localrule: True
    conda:
        launch.of_job("conda")
    params:
        command=launch.command,
    shell:
        "{params.command:q} {output:q} {log:q} {threads} --scores {input:q}"
