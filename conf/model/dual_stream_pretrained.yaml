# @package _global_
# Both streams and the attention on ImageNet MobileNetV2, for sets with few photos.
model:
  _target_: plantnet.models.dual_stream.DualStreamNet
  name: dual_stream
  size: 128
  widths: [128]
  dilations: [1]
  dense: 512
  dropout: 0.3
  trunk: mobilenetv2_100.ra_in1k
  pretrained: true
  freeze: 5
