rule train:
    """The weights of one network, for one kind of motion, or for all if it sees none."""
    input:
        examples=launch.inputs("examples"),
        held_out=launch.inputs("held_out"),
        detector=launch.inputs("detector"),
        tested=launch.inputs("tested"),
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
        "{params.command:q} {output:q} {log:q} {threads}"
        " --examples {input.examples:q} --held_out {input.held_out:q}"
        " --detector {input.detector:q} --tested {input.tested:q}"


rule borrow:
    """Another run's weights, unless they have seen a person who is tested here."""
    input:
        tested=launch.inputs("tested"),
    output:
        f"{WORK}/borrow/{{name}}.h5",
    log:
        f"{LOGS}/borrow/{{name}}.log",
    conda:
        launch.of_job("conda")
    resources:
        mem_mb=launch.settings.resources.memory_mb,
        runtime=launch.minutes,
    params:
        command=launch.command,
    shell:
        "{params.command:q} {output:q} {log:q} {threads} --tested {input:q}"
