rule train:
    """The weights of one network, for one kind of motion."""
    input:
        stills=launch.inputs("stills"),
    output:
        f"{WORK}/train/{{name}}.h5",
    log:
        f"{LOGS}/train/{{name}}.log",
    priority: 1
    conda:
        launch.of_job("conda")
    threads: launch.settings.training_threads
    resources:
        mem_mb=launch.settings.resources.memory_mb,
        runtime=launch.minutes,
        gpu=launch.of_job("gpus"),
    params:
        command=launch.command,
    shell:
        "{params.command:q} {output:q} {log:q} {threads} --stills {input:q}"
