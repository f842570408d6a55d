# All eight flips and quarter turns, and closer crops.
_target_: plantnet.data.augment.Augment
fixed: false
pipelines:
  main:
    RandomResizedCrop: {size: ["${model.size}", "${model.size}"], scale: [0.35, 1.0]}
    HorizontalFlip: {p: 0.5}
    VerticalFlip: {p: 0.5}
    Transpose: {p: 0.5}
