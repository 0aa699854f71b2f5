# Every family of methods on real anatomy. docs/image-methods.md says how the networks were shrunk.
note: >-
  Every network is far smaller than the published one, and each image method's was trained for about
  two minutes of one core. The hash tables are smaller too.
dataset: {source: open-ms, matrix: 128, split: [3, 1, 2]}
scenarios: [light, heavy, spin_echo, pulsation]
methods:
  [corrupted, blur, unet, stacked_unet, pix2pix, cyclegan, res_diffusion, dr2, af, im_moco, ddo_in,
   line_rejection, rigid, known_motion]
scoring: {protocol: masked}
n_train: 100
n_validation: 12
n_test: 16
reuse: 4
reuse_in: {spin_echo: 20, pulsation: 20}
undertrained: [cyclegan, dr2]
parameters:
  detector: {channels: 8, poolings: 3, train_steps: 1000, batch_size: 2, learning_rate: 0.005, cosine_decay: true}
  unet: {<<: &lean {lean: [32, 48, 48], optimiser: muon, strip_rows: 16, batch_size: 8}, train_steps: 3200, objective: psnr}
  stacked_unet: {<<: *lean, lean: [24, 32, 32], train_steps: 2400, objective: psnr, companions: contrast}
  pix2pix: {<<: *lean, train_steps: 2500, learning_rate: 0.003, critic_channels: 8, critic_halvings: 2}
  cyclegan:
    {<<: *lean, lean: [24, 32], batch_size: 4, train_steps: 1400, average: 0.995,
     critic_channels: 24, critic_halvings: 1, critic_rate: 0.001}
  res_diffusion: {<<: *lean, train_steps: 2700}
  dr2:
    {<<: *lean, lean: [24, 32, 32], train_steps: 4200, learning_rate: 0.003,
     noise_steps: 1000, noisiest: 12, span: 2, factor: 8, samples: 4}
  im_moco: &small {levels: 8, log2_table_size: 15}
  ddo_in: *small
variants:
  unet: {method: unet, sweep: &rates {learning_rate: [0.0015, 0.003]}, select: psnr}
  stacked_unet: {method: stacked_unet, sweep: *rates, select: psnr}
  pix2pix: {method: pix2pix, sweep: {l1_weight: [100, 1000]}, select: psnr}
  cyclegan: {method: cyclegan, sweep: *rates, select: psnr}
  res_diffusion: {method: res_diffusion, sweep: *rates, select: psnr}
  dr2: {method: dr2, sweep: {stop: [1, 4, 10]}, select: psnr}
resources:
  case_seconds: {im_moco: 10, ddo_in: 10, af: 1, default: 1, rigid: 3}
