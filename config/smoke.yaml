note: >-
  A smoke test: everything is too small and too short for the scores to mean anything.
dataset: {source: phantom, matrix: 96}
n_train: 4
n_validation: 2
n_test: 2
parameters:
  detector: {channels: 4, poolings: 2, train_steps: 60, batch_size: 2, learning_rate: 0.02}
  unet: {channels: 4, poolings: 2, residual: true, train_steps: 20}
  stacked_unet: {channels: 4, poolings: 2, batch_size: 2, train_steps: 20}
  pix2pix: {channels: 4, levels: 4, critic_channels: 4, train_steps: 20}
  cyclegan: {channels: 4, blocks: 1, critic_channels: 4, train_steps: 20}
  res_diffusion: {channels: 4, batch_size: 1, train_steps: 20}
  dr2: {channels: 4, batch_size: 1, train_steps: 20, stop: 2, span: 2}
  af: {steps: 10}
  im_moco: &tiny {levels: 4, log2_table_size: 12, steps: 20}
  ddo_in: *tiny
resources:
  case_seconds: {im_moco: 1, ddo_in: 1}
