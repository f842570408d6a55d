defaults:
  - timm

name: legacy_xception.tf_in1k
