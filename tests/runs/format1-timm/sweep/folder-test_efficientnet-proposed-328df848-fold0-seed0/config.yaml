fold: 0
seed: 0
out: sweep/folder-test_efficientnet-proposed-328df848-fold0-seed0
init_from: null
fit:
  label_smoothing: 0.1
  average_weights: true
  keep: last
  patience: null
  flipped_views: false
  grow_from: 1
  grow_to: null
scheduler:
  _target_: plantnet.training.schedulers.ProposedDecay
  name: proposed
  base_lr: 0.002
  alpha: 0.5
  beta: null
  gamma: 3
  damp: sine
  per_epoch: false
  min_lr: 1.0e-06
optimizer:
  _target_: torch.optim.AdamW
  lr: 0.002
  weight_decay: 0.01
  fused: true
augment:
  _target_: plantnet.data.augment.Augment
  fixed: false
  pipelines:
    main:
      RandomResizedCrop:
        size:
        - 32
        - 32
        scale:
        - 0.5
        - 1.0
      HorizontalFlip:
        p: 0.5
      VerticalFlip:
        p: 0.5
trainer:
  max_epochs: 2
  accelerator: cpu
  devices: 1
  precision: 32
logger:
  _target_: plantnet.training.tracking.Tracker
model:
  _target_: plantnet.models.backbone.TimmClassifier
  name: test_efficientnet
  size: 32
  pretrained: weights.safetensors
  freeze: auto
  dropout: 0.0
data:
  root: photos
  split: null
  folds: 4
  val_fraction: null
  splits_from: null
  final: false
  grouping: bursts
  letter_case: refuse
  limit: null
  batch_size: 8
  balance: true
  min_epoch: 0
  workers: null
  store_features: true
  _target_: plantnet.data.datasets.Folder
  labels: null
  columns:
    path: null
    label: null
    group: null
    split: null
