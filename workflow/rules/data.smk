rule download:
    """A public data set, fetched where the run was launched: nodes may have no network."""
    output:
        f"{WORK}/download/{{name}}.json",
    log:
        f"{LOGS}/download/{{name}}.log",
    localrule: True
    conda:
        launch.of_job("conda")
    params:
        command=launch.command,
    shell:
        "{params.command:q} {output:q} {log:q} {threads}"


rule catalog:
    """Every scan, checked, with its subject and split."""
    input:
        download=launch.inputs("download"),
        tested=launch.inputs("tested"),
    output:
        f"{WORK}/catalog/{{name}}.json",
    log:
        f"{LOGS}/catalog/{{name}}.log",
    conda:
        launch.of_job("conda")
    resources:
        mem_mb=2000,
        runtime=launch.minutes,
    params:
        command=launch.command,
    shell:
        "{params.command:q} {output:q} {log:q} {threads}"
        " --download {input.download:q} --tested {input.tested:q}"


rule prepare:
    """The still slices of one split."""
    input:
        catalog=launch.inputs("catalog"),
    output:
        directory(f"{WORK}/prepare/{{name}}"),
    log:
        f"{LOGS}/prepare/{{name}}.log",
    conda:
        launch.of_job("conda")
    threads: launch.workers
    resources:
        mem_mb=memory(2000),
        runtime=launch.minutes,
    params:
        command=launch.command,
    shell:
        "{params.command:q} {output:q} {log:q} {threads} --catalog {input:q}"


rule pair:
    """The cases of real motion in one split."""
    input:
        catalog=launch.inputs("catalog"),
    output:
        directory(f"{WORK}/pair/{{name}}"),
    log:
        f"{LOGS}/pair/{{name}}.log",
    conda:
        launch.of_job("conda")
    threads: launch.workers
    resources:
        mem_mb=memory(2000),
        runtime=launch.minutes,
    params:
        command=launch.command,
    shell:
        "{params.command:q} {output:q} {log:q} {threads} --catalog {input:q}"
