defaults:
  - timm

name: densenet169.tv_in1k
