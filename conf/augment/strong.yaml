# For training from scratch.
_target_: plantnet.data.augment.Augment
fixed: false
pipelines:
  main:
    RandomResizedCrop: {size: ["${model.size}", "${model.size}"], scale: [0.3, 1.0]}
    HorizontalFlip: {p: 0.5}
    Rotate: {limit: 30, border_mode: 4, p: 0.5}
    RandomBrightnessContrast: {brightness_limit: 0.15, contrast_limit: 0.2, p: 0.7}
