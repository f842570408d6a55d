defaults:
  - timm

name: inception_resnet_v2.tf_in1k
