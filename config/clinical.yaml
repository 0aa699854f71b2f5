# Scans as scanners make them: docs/simulation.md explains each scenario.
note: >-
  The detector and the U-Net are smaller, and trained for fewer steps, than the published ones.
dataset: {source: open-ms, matrix: 256, split: [3, 1, 2], slab_mm: 30}
scenarios:
  [still_spin_echo, plain, decay, rough_phase, shot_phase, coil_noise, within_shot, through_plane,
   unsettled, large, spin_echo, everything]
methods: [corrupted, unet, af, rigid, known_motion]
scoring: {protocol: masked, registration: true}
n_train: 64
n_test: 8
reuse: 8
parameters:
  detector: {channels: 8, poolings: 3, train_steps: 500, batch_size: 2, learning_rate: 0.005, cosine_decay: true}
  unet: {lean: [16, 32, 48, 48, 48], strip_rows: 48, batch_size: 3, train_steps: 3000, learning_rate: 0.002,
         optimiser: muon, objective: psnr}
