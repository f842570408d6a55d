# @package _global_
defaults:
  - dual_stream

model:
  name: dual_inc_res
