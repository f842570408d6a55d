# @package _global_
# Also sets: fit.grow_from
defaults:
  - timm@model

model:
  name: mobilenetv2_100.ra_in1k
  freeze: 5
  size: 160
fit:
  grow_from: 0.6
