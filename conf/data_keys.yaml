# @package _global_
data:
  root: null
  split: null
  folds: 10
  val_fraction: null
  splits_from: null
  final: false
  grouping: bursts
  letter_case: refuse
  rename: null
  limit: null
  batch_size: 32
  balance: true
  min_epoch: 512
  workers: null
  store_features: true
