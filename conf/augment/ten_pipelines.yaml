# The dual-stream paper names these transforms; how they are combined, and the amounts, are ours.
_target_: plantnet.data.augment.Augment
fixed: false
pipelines:
  rotation:
    Rotate: {limit: 45, border_mode: 4, p: 1}
  flips:
    HorizontalFlip: {p: 0.5}
    VerticalFlip: {p: 0.5}
  brightness:
    HorizontalFlip: {p: 0.5}
    RandomBrightnessContrast: {brightness_limit: 0.25, contrast_limit: 0.25, p: 1}
  clahe:
    RandomRotate90: {p: 1}
    CLAHE: {p: 1}
  blur:
    HorizontalFlip: {p: 0.5}
    Blur: {blur_limit: [3, 5], p: 1}
  gamma:
    Rotate: {limit: 20, border_mode: 4, p: 1}
    RandomGamma: {gamma_limit: [70, 140], p: 1}
  rain:
    RandomRain: {drop_length: 6, blur_value: 2, brightness_coefficient: 0.9, p: 1}
  fog:
    RandomFog: {fog_coef_range: [0.2, 0.5], alpha_coef: 0.2, p: 1}
  sun_flare:
    RandomSunFlare: {src_radius: 50, num_flare_circles_range: [2, 4], p: 1}
  shadow:
    HorizontalFlip: {p: 0.5}
    RandomShadow: {shadow_roi: [0, 0, 1, 1], p: 1}
