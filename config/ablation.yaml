# What each part of DDO-IN contributes, through parameters alone.
note: >-
  The matrix, the hash tables and the detector are smaller than the published ones.
dataset: {source: open-ms, matrix: 128, split: [3, 1, 2]}
n_train: 96
n_test: 10
reuse: 4
methods:
  [corrupted, im_moco, ddo_in, no_pixel_loss, no_complementary_mask, constant_weight, as_released,
   as_printed, true_mask]
parameters:
  detector: {channels: 8, poolings: 3, train_steps: 1500, batch_size: 2, learning_rate: 0.005, cosine_decay: true}
  im_moco: &small {log2_table_size: 16}
  ddo_in: *small
variants:
  no_pixel_loss:
    method: ddo_in
    title: DDO-IN, no pixel loss
    parameters: {pixel_loss: none}
  no_complementary_mask:
    method: ddo_in
    title: DDO-IN, no complementary mask
    parameters: {complementary_mask: none}
  constant_weight:
    method: ddo_in
    title: DDO-IN, constant weight
    parameters: {weight_schedule: constant}
  as_released:
    method: ddo_in
    title: DDO-IN as released
    parameters: {pixel_loss: none, balance_domains: false}
  as_printed:
    method: ddo_in
    title: DDO-IN as printed
    parameters: {complementary_mask: printed, entropy_weight: 0, learning_rate: 0.0005, steps: 250}
  true_mask:
    method: ddo_in
    title: DDO-IN
    mask: oracle
resources:
  case_seconds: {im_moco: 10, ddo_in: 10}
