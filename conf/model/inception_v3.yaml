defaults:
  - timm

name: inception_v3.tv_in1k
