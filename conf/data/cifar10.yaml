# @package _global_
defaults:
  - /data_keys
  - override /augment: upright
  - override /widest_augment: upright

data:
  _target_: plantnet.data.datasets.Cifar10
  grouping: copies
