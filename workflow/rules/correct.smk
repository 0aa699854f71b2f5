rule correct:
    """One method's results on one scenario. The line detector runs as a method too."""
    input:
        case=launch.inputs("case"),
        detection=launch.inputs("detection"),
        weights=launch.inputs("weights"),
        choice=launch.inputs("choice"),
    output:
        directory(f"{WORK}/correct/{{name}}"),
    log:
        f"{LOGS}/correct/{{name}}.log",
    conda:
        launch.of_job("conda")
    threads: launch.workers
    resources:
        mem_mb=memory(launch.settings.resources.memory_mb),
        runtime=launch.minutes,
        gpu=launch.of_job("gpus"),
    params:
        command=launch.command,
    shell:
        "{params.command:q} {output:q} {log:q} {threads} --case {input.case:q}"
        " --detection {input.detection:q} --weights {input.weights:q} --choice {input.choice:q}"
