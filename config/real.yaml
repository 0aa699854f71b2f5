note: >-
  The networks are smaller, and trained for fewer steps, than the published ones, and were not tuned on these scans.
dataset: {source: folder, matrix: 256, height: [0.3, 0.8]}
scenarios: [real]
methods:
  [corrupted, blur, unet, stacked_unet, pix2pix, cyclegan, res_diffusion, dr2, af, im_moco, ddo_in,
   line_rejection, rigid]
metrics: [vif, haarpsi, psnr, ssim, edge_strength]
scoring: {protocol: percentile}
n_train: 200
n_test: 180
reuse: 4
undertrained: [cyclegan, dr2]
parameters:
  detector: {channels: 8, poolings: 3, train_steps: 700, batch_size: 2, learning_rate: 0.005, cosine_decay: true}
  unet:
    <<: &lean {lean: [16, 32, 48, 48, 48], optimiser: muon, strip_rows: 48, batch_size: 3, learning_rate: 0.002}
    train_steps: 2400
    objective: psnr
  stacked_unet: {<<: *lean, lean: [16, 32, 32], train_steps: 1500, objective: psnr}
  pix2pix: {<<: *lean, train_steps: 1900, l1_weight: 1000, critic_channels: 8, critic_halvings: 2}
  cyclegan:
    {<<: *lean, lean: [24, 32], strip_rows: 16, batch_size: 2, train_steps: 1400, average: 0.995,
     critic_channels: 24, critic_halvings: 1, critic_rate: 0.001}
  res_diffusion: {<<: *lean, train_steps: 2100}
  dr2: {<<: *lean, train_steps: 2200, noise_steps: 1000, noisiest: 12, stop: 4, span: 2, factor: 8, samples: 4}
