_target_: plantnet.data.augment.Augment
fixed: false
pipelines:
  main:
    RandomResizedCrop: {size: ["${model.size}", "${model.size}"], scale: [0.5, 1.0]}
    HorizontalFlip: {p: 0.5}
    VerticalFlip: {p: 0.5}
