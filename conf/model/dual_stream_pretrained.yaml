# @package _global_
# Both streams and the attention on a frozen pretrained trunk, for sets with few photos.
# Also sets: scheduler, optimizer, augment, fit.grow_from, fit.flipped_views, trainer.max_epochs
defaults:
  - dual_stream
  - override /optimizer: adamw
  - override /augment: none

model:
  size: 128
  widths: [128]
  dilations: [1]
  dropout: 0.3
  trunk: convnext_tiny.fb_in22k
  freeze: all

scheduler:
  base_lr: 0.002
optimizer:
  weight_decay: 0.05
trainer:
  max_epochs: 8
