note: >-
  The detector and the U-Net are smaller, and trained for fewer steps, than the published ones.
dataset: {source: open-ms, matrix: 320, split: [3, 1, 2]}
n_train: 96
n_validation: 24
n_test: 10
reuse: 4
resources:
  training_minutes: 20
  case_seconds: {im_moco: 60, ddo_in: 60}
parameters:
  detector: {channels: 8, poolings: 3, train_steps: 700, batch_size: 2, learning_rate: 0.005, cosine_decay: true}
  unet: {lean: [24, 32, 48, 48, 48], strip_rows: 48, batch_size: 3, train_steps: 15000, learning_rate: 0.0015,
         optimiser: muon, objective: psnr, mirrors: true}
