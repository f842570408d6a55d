# @package _global_
defaults:
  - /data_keys
  - override /augment: digits
  - override /widest_augment: digits

data:
  _target_: plantnet.data.datasets.Mnist
  grouping: identical  # a turned 6 is not a copy of a 9
