# mocobench locks the output folder itself, in a way that a killed run does not leave behind.
nolock: true
rerun-incomplete: true
keep-going: true
# A path holds a digest of its settings, and each job records the code that it used.
rerun-triggers: [mtime]
scheduler: greedy
quiet: [rules, host, reason]
