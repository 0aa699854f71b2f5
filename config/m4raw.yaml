note: >-
  The detector and the U-Net are smaller, and trained for fewer steps, than the published ones.
dataset: {source: m4raw, matrix: 256}
n_train: 200
n_test: 20
reuse: 4
parameters:
  detector: {channels: 8, poolings: 3, train_steps: 2000, batch_size: 2, learning_rate: 0.005, cosine_decay: true}
  unet: {channels: 16, poolings: 4, residual: true, train_steps: 6000, learning_rate: 0.002, objective: psnr}
resources: {estimate: true, training_minutes: 40}
