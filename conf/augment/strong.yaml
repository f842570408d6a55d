# For training from scratch.
_target_: plantnet.data.augment.Augment
fixed: false
pipelines:
  main:
    RandomResizedCrop: {size: ["${model.size}", "${model.size}"], scale: [0.3, 1.0]}
    HorizontalFlip: {p: 0.5}
