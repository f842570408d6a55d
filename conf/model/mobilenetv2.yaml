defaults:
  - timm

name: mobilenetv2_100.ra_in1k
freeze: 5
