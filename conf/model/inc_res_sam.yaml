# @package _global_
defaults:
  - dual_stream

model:
  name: inc_res_sam
