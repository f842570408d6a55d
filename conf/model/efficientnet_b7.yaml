defaults:
  - timm

name: tf_efficientnet_b7.ra_in1k
