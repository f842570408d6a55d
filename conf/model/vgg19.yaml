defaults:
  - timm

name: vgg19.tv_in1k
