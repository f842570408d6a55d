# @package _global_
# Our settings for training from scratch; experiment=dual_stream has the paper's.
# Also sets: scheduler, optimizer, augment, fit.grow_from, fit.flipped_views, trainer.max_epochs
defaults:
  - override /scheduler: cosine
  - override /optimizer: muon
  - override /augment: strong

model:
  _target_: plantnet.models.dual_stream.DualStreamNet
  name: dual_stream
  size: 160
  widths: [32, 96, 192]
  dilations: [1, 2, 1]
  dense: 512
  dropout: 0.1
  trunk: null  # a timm model in place of the paper's stem; the next two keys apply to it alone
  pretrained: true
  freeze: auto

scheduler:
  base_lr: 0.01
fit:
  grow_from: 0.4
  flipped_views: true
trainer:
  max_epochs: 50
