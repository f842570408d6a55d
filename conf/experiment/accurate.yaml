# @package _global_
# Ours: a better backbone than the default's, larger, longer and less frozen.
defaults:
  - override /optimizer: muon
  - override /augment: ${widest_augment}
  - override /model: mobilenetv3

model: {size: 288, freeze: 3}
optimizer: {weight_decay: 0.01}
trainer: {max_epochs: 16}
# Crops make leaves look larger in training, so predicting at a larger size matches them.
fit:
  grow_to: ${plantnet.if_model_resizes:0.78}
  flipped_views: true
