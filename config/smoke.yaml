note: >-
  A smoke test: everything is too small and too short for the scores to mean anything.
dataset: {source: phantom, matrix: 96}
n_train: 4
n_validation: 2
n_test: 2
parameters:
  detector: {channels: 4, poolings: 2, train_steps: 60, batch_size: 2, learning_rate: 0.02}
  unet: {channels: 4, poolings: 2, residual: true, train_steps: 20}
  af: {steps: 10}
  im_moco: &tiny {levels: 4, log2_table_size: 12, steps: 20}
  ddo_in: *tiny
resources:
  case_seconds: {im_moco: 1, ddo_in: 1}
