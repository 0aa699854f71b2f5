# What every preset starts from. docs/configuration.md explains each key.
seed: 0
n_train: 200
n_validation: 6
n_test: 10
split: test

scenarios: [light, heavy]
methods: [corrupted, unet, af, im_moco, ddo_in, line_rejection, rigid, known_motion]
parameters: {}
variants: {}
mask: detector
reuse: 1
reuse_in: {}
training_threads: 1

metrics: [vif, haarpsi, psnr, ssim]
extra_metrics: [nrmse, mae, nmi, tenengrad, snr, gradient_entropy, edge_strength, lesion_contrast, tissue_dice]
scoring: {protocol: paper}
undertrained: []
compare_with_paper: false
note: ""

device: auto
resources:
  job_seconds: 240
  case_seconds: {default: 10, corrupted: 0.2, blur: 0.2, detector: 1, unet: 1, af: 3, im_moco: 120, ddo_in: 120}
  training_minutes: 10
  memory_mb: 3500
  time_limit: 3600
  training_time_limit: 604800
  estimate: false

motion:
  light: &paper
    trajectory: excursions
    movements: [6, 10]
    rotation: 10
    translation: 1.72
    resampling: bilinear
    reference_pose: rest
    noise_stage: before
    training: {movements: [5, 19]}
  heavy:
    <<: *paper
    movements: [16, 20]

  still:
    trajectory: still
    # From still scans alone a network would learn to do nothing, and without any, never to.
    training: {trajectory: excursions, movements: [5, 19], rotation: 10, reference_pose: rest, still_share: 0.25}
  steps:
    trajectory: steps
    movements: [2, 4]
  severity:
    trajectory: steps
    movements: [2, 4]
    scales: [0.25, 0.5, 2]
  drift:
    trajectory: drift
    movements: [1, 3]
    order: centric
  multishot:
    trajectory: steps
    movements: [7, 7]
    order: interleaved
    shots: 8
    coils: 8
  undersampled:
    trajectory: steps
    movements: [2, 3]
    acceleration: 2
    coils: 8
  pulsation:
    trajectory: periodic
    movements: [8, 16]
    translation: 2
  nodding:
    trajectory: steps
    through_plane: true
  measured:
    trajectory: trace
    trace: sample
    scales: [30]
  real:
    trajectory: real
    # For the rows that learn from simulation: the paper's training motion, at three sizes.
    training: {<<: *paper, movements: [5, 19], scales: [0.25, 0.5, 1], training: {}}

  # The `clinical` preset: a plain scan in shots, and then one effect at a time.
  plain: &plain
    trajectory: steps
    movements: [3, 5]
    coils: 8
    order: interleaved
    shots: 16
    order_known: false
    # It names every key that differs below, so that one network serves all of these scenarios.
    training:
      <<: [&decay {echo_train_ms: 160, centre_echo: [0.2, 0.6]},
           &rough_phase {rough_phase: 0.4},
           &shot_phase {shot_phase: 0.3},
           &coil_noise {noise_correlation: 0.3, noise_spread: 2},
           &large {rotation: 10, translation: 6}]
      trajectory: steps
      order: interleaved
      shots: [8, 32]
      scales: [0.3, 1]
      still_share: 0.1
      within_shot: false
      through_plane: false
  decay: {<<: [*decay, *plain]}
  rough_phase: {<<: [*rough_phase, *plain]}
  shot_phase: {<<: [*shot_phase, *plain]}
  coil_noise: {<<: [*coil_noise, *plain]}
  within_shot: {<<: *plain, within_shot: true}
  through_plane: {<<: *plain, through_plane: true}
  large: {<<: [*large, *plain]}
  unsettled:
    trajectory: excursions
    movements: [6, 10]
    rotation: 10
    translation: 1.72
    rest_error: [0.5, 0.5]
    reference_pose: rest
    coils: 8
    order_known: false
  still_spin_echo: {<<: [*decay, *rough_phase, *coil_noise, *plain], trajectory: still}
  spin_echo: &spin_echo
    <<: [*decay, *rough_phase, *shot_phase, *coil_noise, *large, *plain]
    shots: [8, 32]
  everything: {<<: *spin_echo, within_shot: true, through_plane: true}
