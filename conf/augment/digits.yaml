# For subjects that a flip would change.
_target_: plantnet.data.augment.Augment
fixed: false
pipelines:
  main:
    Affine: {scale: [0.9, 1.1], translate_percent: [-0.06, 0.06], rotate: [-10, 10], p: 0.5}
