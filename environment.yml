# micromamba env create -f environment.yml. Versions are in pyproject.toml.
name: mocobench
channels: [conda-forge]
dependencies:
  - python=3.14
  - pytorch-cpu
  - torchvision
  - numba
  - pip
  - pip:
      - --editable .
