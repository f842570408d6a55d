# Each photo, and four fixed views of it as another farm or camera might show it.
_target_: plantnet.data.augment.Augment
fixed: true
pipelines:
  itself: {}
  close: &close
    RandomResizedCrop: {size: ["${model.size}", "${model.size}"], scale: [0.15, 0.6]}
    HorizontalFlip: {p: 0.5}
    VerticalFlip: {p: 0.5}
    Transpose: {p: 0.5}
    ColorJitter: {brightness: 0.4, contrast: 0.4, saturation: 0.4, hue: 0.04, p: 1}
  close_again: *close
  soft:
    RandomResizedCrop: {size: ["${model.size}", "${model.size}"], scale: [0.25, 1.0]}
    HorizontalFlip: {p: 0.5}
    VerticalFlip: {p: 0.5}
    Transpose: {p: 0.5}
    ColorJitter: {brightness: 0.4, contrast: 0.5, saturation: 0.5, hue: 0.08, p: 1}
    MedianBlur: {blur_limit: [5, 5], p: 0.5}
    GaussianBlur: {sigma_limit: [0.6, 2.4], p: 0.5}
    ImageCompression: {quality_range: [15, 70], p: 0.7}
  slanted:
    RandomResizedCrop: {size: ["${model.size}", "${model.size}"], scale: [0.3, 0.9], ratio: [0.4, 2.5]}
    Rotate: {limit: 180, border_mode: 4, p: 1}
    PlasmaShadow: {p: 0.5}
    ColorJitter: {brightness: 0.4, contrast: 0.4, saturation: 0.4, hue: 0.04, p: 1}
