# @package _global_
defaults:
  - /data_keys

data:
  _target_: plantnet.data.datasets.Flower299
  url: https://www.kaggle.com/api/v1/datasets/download/bogdancretu/flower299?datasetVersionNumber=1
