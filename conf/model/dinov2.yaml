# @package _global_
# Frozen, under a head that starts as a linear discriminant, so training only refines it.
# Also sets: augment, fit, scheduler.base_lr, optimizer.lr, trainer.max_epochs
defaults:
  - timm@model
  - override /augment: field

model:
  name: vit_small_patch14_dinov2.lvd142m
  freeze: all
  size: 224
  textures: [3, 6, 10]  # blocks whose mean patch token joins the class token
fit: {discriminant: true, label_smoothing: 0, keep: best}
scheduler: {base_lr: 5.0e-5}
trainer: {max_epochs: 3}
