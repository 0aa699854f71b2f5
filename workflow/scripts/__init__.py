"""One script for each rule. Its `run` makes one stored file, in a worker of the job."""
