_target_: plantnet.models.backbone.TimmClassifier
name: ???
size: 128
pretrained: true  # or false, or a weights file
freeze: auto  # stages frozen above the stem: a number, all, or auto for two thirds
dropout: 0.0
