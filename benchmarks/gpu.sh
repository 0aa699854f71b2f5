#!/bin/sh
# On a host with a CUDA GPU: the GPU tests, the time of a whole fit, and a run on the device.
set -e
cd "$(dirname "$0")/.."
python -c "import torch; torch.zeros(1).cuda()"
python -m pytest -m gpu
python -m benchmarks.fit gpu
python -m snakemake --cores all --config preset=smoke device=cuda out=results/smoke-gpu
