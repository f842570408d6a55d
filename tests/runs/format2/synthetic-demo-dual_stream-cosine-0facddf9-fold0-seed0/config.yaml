fold: 0
seed: 0
out: tests/runs/format2/synthetic-demo-dual_stream-cosine-0facddf9-fold0-seed0
init_from: null
drop_classes: false
fit:
  label_smoothing: 0.1
  average_weights: true
  keep: last
  patience: null
  flipped_views: true
  discriminant: false
  grow_from: 0.4
  grow_to: null
scheduler:
  class: CosineDecay
  name: cosine
  base_lr: 0.01
  alpha: 0.01
  restarts: 0
  per_epoch: false
  min_lr: 1.0e-06
optimizer:
  class: SGD
  lr: 0.01
  momentum: 0.9
  weight_decay: 0.0001
  fused: true
augment:
  class: Augment
  fixed: false
  pipelines:
    main:
      RandomResizedCrop:
        size:
        - 32
        - 32
        scale:
        - 0.3
        - 1.0
      HorizontalFlip:
        p: 0.5
      Rotate:
        limit: 30
        border_mode: 4
        p: 0.5
      RandomBrightnessContrast:
        brightness_limit: 0.15
        contrast_limit: 0.2
        p: 0.7
trainer:
  max_epochs: 2
  accelerator: auto
  devices: 1
  precision: auto
logger:
  class: Tracker
model:
  class: DualStreamNet
  name: dual_stream
  size: 32
  widths:
  - 8
  dilations:
  - 1
  dense: 8
  dropout: 0.1
  trunk: null
  pretrained: true
  freeze: auto
data:
  root: null
  split: null
  folds: 3
  val_fraction: null
  splits_from: null
  final: false
  grouping: copies
  letter_case: refuse
  rename: null
  limit: null
  batch_size: 32
  balance: true
  min_epoch: 64
  workers: null
  store_features: true
  class: Demo
  per_class: 3
