# The whole published protocol, as its released code runs it. It needs fastMRI's brain scans: add data=DIR.
dataset:
  source: folder
  matrix: 320
  crop: 320
  min_width: 320
  contrasts: [T2]
  slice_choice: paper
  coil_combination: paper
n_train: 200
n_validation: 50
n_test: 50
methods: [corrupted, unet, af, im_moco, ddo_in]
motion:
  light: {movements: [6, 9]}
  heavy: {movements: [16, 19]}
parameters:
  detector: {inputs: raw, threshold: 0.2, warm_restarts: true}
  im_moco: &released {hash_finest: false}
  ddo_in: *released
compare_with_paper: true
resources: {estimate: true, training_minutes: 1440, memory_mb: 6000}
