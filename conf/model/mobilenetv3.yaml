# @package _global_
# Also sets: fit.grow_from
defaults:
  - timm@model

model:
  name: mobilenetv3_large_100.ra_in1k
fit:
  grow_from: 0.45
