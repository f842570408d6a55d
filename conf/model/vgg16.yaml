defaults:
  - timm

name: vgg16.tv_in1k
