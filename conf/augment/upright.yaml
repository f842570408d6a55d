# For subjects that have a top and a bottom.
_target_: plantnet.data.augment.Augment
fixed: false
pipelines:
  main:
    RandomResizedCrop: {size: ["${model.size}", "${model.size}"], scale: [0.75, 1.0]}
    HorizontalFlip: {p: 0.5}
