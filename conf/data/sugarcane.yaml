# @package _global_
defaults:
  - /data_keys

data:
  _target_: plantnet.data.datasets.Sugarcane
  url: https://www.kaggle.com/api/v1/datasets/download/nirmalsankalana/sugarcane-leaf-disease-dataset?datasetVersionNumber=1
