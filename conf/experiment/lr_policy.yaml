# @package _global_
# Daphal and Koli (2024). docs/lr-policy.md says which values are the paper's and which are ours.
defaults:
  - override /optimizer: adam
  - override /augment: five_views

model: {size: 128, freeze: all}
scheduler: {base_lr: 0.003, per_epoch: true}
optimizer: {weight_decay: 0.001}
trainer: {max_epochs: 50}
data: {split: folds, folds: 10, batch_size: 32, balance: false, min_epoch: 0}
fit:
  label_smoothing: 0.0
  average_weights: false
  keep: last
  grow_from: ${plantnet.first_set:${fit.grow_to},1}
  flipped_views: false
