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
training_threads: 1

metrics: [vif, haarpsi, psnr, ssim]
extra_metrics: [nrmse, mae, nmi, tenengrad, snr, gradient_entropy]
scoring: {protocol: paper}
compare_with_paper: false
note: ""

device: auto
resources:
  job_seconds: 240
  case_seconds: {default: 10, corrupted: 0.2, detector: 1, unet: 1, af: 3, im_moco: 120, ddo_in: 120}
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
