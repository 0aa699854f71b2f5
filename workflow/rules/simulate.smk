rule simulate:
    """The cases of one scenario."""
    input:
        still=launch.inputs("still"),
    output:
        directory(f"{WORK}/simulate/{{name}}"),
    log:
        f"{LOGS}/simulate/{{name}}.log",
    conda:
        launch.of_job("conda")
    threads: launch.workers
    resources:
        mem_mb=memory(2000),
        runtime=launch.minutes,
        gpu=launch.of_job("gpus"),
    params:
        command=launch.command,
    shell:
        "{params.command:q} {output:q} {log:q} {threads} --still {input:q}"
