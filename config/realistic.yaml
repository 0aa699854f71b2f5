note: >-
  The networks and hash tables are smaller than the published ones. IM-MoCo and DDO-IN go without
  their entropy term, which made them worse on validation subjects.
dataset: {source: phantom, matrix: 128, split: [3, 1, 2], slab_mm: 20}
scenarios: [still, steps, drift, multishot, undersampled, pulsation, nodding, measured, severity]
scoring: {protocol: masked, registration: true}
n_train: 48
n_test: 6
reuse: 8
parameters:
  detector: {channels: 8, poolings: 3, train_steps: 500, batch_size: 2, learning_rate: 0.005, cosine_decay: true}
  unet: {lean: [32, 48, 48], strip_rows: 16, batch_size: 8, train_steps: 800, learning_rate: 0.003,
         optimiser: muon, objective: psnr}
  im_moco: &small {levels: 8, log2_table_size: 15, entropy_weight: 0}
  ddo_in: *small
resources:
  case_seconds: {im_moco: 5, ddo_in: 5, af: 1, default: 4}
