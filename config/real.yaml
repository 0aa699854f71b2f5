note: >-
  The networks are smaller, and trained for fewer steps, than the published ones, and were not tuned on these scans.
dataset: {source: folder, matrix: 256, height: [0.3, 0.8]}
scenarios: [real]
methods: [corrupted, blur, unet, af, im_moco, ddo_in, line_rejection, rigid]
metrics: [vif, haarpsi, psnr, ssim, edge_strength]
scoring: {protocol: percentile}
n_train: 200
n_test: 180
reuse: 4
parameters:
  detector: {channels: 8, poolings: 3, train_steps: 700, batch_size: 2, learning_rate: 0.005, cosine_decay: true}
  unet: {lean: [16, 32, 48, 48, 48], strip_rows: 48, batch_size: 3, train_steps: 2400, learning_rate: 0.002,
         optimiser: muon, objective: psnr}
