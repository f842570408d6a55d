# @package _global_
# Also sets: scheduler, optimizer, augment, fit.grow_from, fit.flipped_views, trainer.max_epochs
defaults:
  - dual_stream

model:
  name: inc_res_sam
