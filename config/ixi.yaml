note: >-
  The detector and the U-Net are smaller, and trained for fewer steps, than the published ones.
dataset: {source: ixi, matrix: 256}
n_train: 200
n_validation: 24
n_test: 20
reuse: 4
parameters:
  detector: {channels: 8, poolings: 3, train_steps: 2000, batch_size: 2, learning_rate: 0.005, cosine_decay: true}
  unet: {lean: [24, 32, 48, 48, 48], strip_rows: 48, batch_size: 3, train_steps: 15000, learning_rate: 0.0015,
         optimiser: muon, objective: psnr, mirrors: true}
resources: {estimate: true, training_minutes: 40}
