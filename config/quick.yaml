note: >-
  A quick run: the networks, the hash tables and the training are smaller than the published ones.
dataset: {source: phantom, matrix: 128}
n_train: 64
n_test: 6
reuse: 4
parameters:
  detector: {channels: 8, poolings: 3, train_steps: 1000, batch_size: 2, learning_rate: 0.005, cosine_decay: true}
  unet: {lean: [32, 48, 48], strip_rows: 16, batch_size: 8, train_steps: 2000, learning_rate: 0.003,
         optimiser: muon, objective: psnr}
  im_moco: &small {levels: 8, log2_table_size: 15}
  ddo_in: *small
resources:
  job_seconds: 60
  case_seconds: {im_moco: 10, ddo_in: 10, af: 1, default: 3}
