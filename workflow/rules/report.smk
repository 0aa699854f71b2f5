rule report:
    """The tables, figures and report, made out of sight until all are whole."""
    input:
        tables=launch.inputs("tables"),
    output:
        temp(directory(f"{WORK}/report/{{name}}")),
    log:
        f"{LOGS}/report/{{name}}.log",
    conda:
        launch.of_job("conda")
    resources:
        mem_mb=2000,
        runtime=launch.minutes,
    params:
        command=launch.command,
    shell:
        "{params.command:q} {output:q} {log:q} {threads}"


rule publish:
    """They move to the output folder, with `run.json` and `figures/`."""
    input:
        launch.draft,
    output:
        [report(f"{OUT}{table}", category="Results") for table in TABLES],
    log:
        f"{LOGS}/publish/mocobench.log",
    localrule: True
    conda:
        lambda wildcards: None
    params:
        command=[sys.executable, "-P", SCRIPTS / "publish.py"],
        out=lambda wildcards, output: Path(output[0]).parent,
    shell:
        "{params.command:q} {input:q} {params.out:q} 2> {log:q}"
