defaults:
  - timm

name: densenet121.ra_in1k
