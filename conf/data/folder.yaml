# @package _global_
defaults:
  - /data_keys

data:
  _target_: plantnet.data.datasets.Folder
  labels: null
  class_folders: null
  columns: {path: null, label: null, group: null, split: null}
