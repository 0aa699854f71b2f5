# pip install '.[slurm]', then: snakemake --profile profiles/slurm --config preset=paper data=DIR
executor: slurm
jobs: 200
max-threads: 16
latency-wait: 60
# Finished cases and checkpoints are kept, so a job that was killed carries on where it stopped.
retries: 3
