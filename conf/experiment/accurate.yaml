# @package _global_
# Ours: larger, longer and less frozen than the default.
defaults:
  - override /optimizer: muon
  - override /augment: turns

model: {size: 288, freeze: 3}
optimizer: {weight_decay: 0.01}
trainer: {max_epochs: 12}
fit: {flipped_views: true}
