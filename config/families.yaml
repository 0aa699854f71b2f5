# Every family of methods on real anatomy. docs/image-methods.md says how the networks were shrunk.
note: >-
  Every network is far smaller than the published one, and trained for about the same few minutes of one core.
  The hash tables are smaller too.
dataset: {source: open-ms, matrix: 128, split: [3, 1, 2]}
scenarios: [light, heavy, spin_echo, pulsation]
methods:
  [corrupted, blur, unet, stacked_unet, pix2pix, cyclegan, res_diffusion, dr2, af, im_moco, ddo_in,
   line_rejection, rigid, known_motion]
scoring: {protocol: masked}
n_train: 100
