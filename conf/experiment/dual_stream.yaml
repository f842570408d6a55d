# @package _global_
# Khan et al. (2024). docs/dual-stream.md says which values are the paper's and which are ours.
defaults:
  - override /scheduler: constant
  - override /optimizer: sgd
  - override /augment: ten_pipelines
  - override /model: dual_stream

model: {size: 224, freeze: 0, dropout: 0.3}
scheduler: {base_lr: 0.0001}
optimizer: {weight_decay: 0.0001}
trainer: {max_epochs: 100}
data: {split: folds, folds: 5, val_fraction: 0.1, batch_size: 32, balance: false, min_epoch: 0}
fit:
  label_smoothing: 0.0
  average_weights: false
  keep: best
  patience: 10
  grow_from: ${plantnet.first_set:${fit.grow_to},1}
  flipped_views: false
