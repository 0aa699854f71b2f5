# The whole published protocol. It needs fastMRI's brain scans: add data=DIR.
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
compare_with_paper: true
resources: {estimate: true, training_minutes: 1440, memory_mb: 6000}
