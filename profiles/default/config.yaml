# mocobench locks the output folder itself, in a way that a killed run does not leave behind.
nolock: true
rerun-incomplete: true
keep-going: true
# A result's path holds a digest of its settings and code, so Snakemake need not track them.
rerun-triggers: [mtime]
scheduler: greedy
quiet: [rules, host, reason]
