# The learning-rate paper's five views of each training photo. The amounts are ours.
_target_: plantnet.data.augment.Augment
fixed: true
pipelines:
  itself: {}
  flipped:
    HorizontalFlip: {p: 1}
  rotated:
    Rotate: {limit: 30, border_mode: 4, p: 1}
  noisy:
    GaussNoise: {std_range: [0.02, 0.06], p: 1}
  shifted:
    Affine: {translate_percent: {x: [-0.15, 0.15], y: [-0.15, 0.15]}, border_mode: 4, p: 1}
