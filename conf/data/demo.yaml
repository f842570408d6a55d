# @package _global_
# Synthetic leaves, drawn on the spot.
defaults:
  - /data_keys

data:
  _target_: plantnet.data.datasets.Demo
  per_class: 100
  grouping: copies  # every leaf is drawn afresh, so there are no bursts
