# For a ConvNeXt or a transformer that is tuned, the default scheduler.base_lr falls to a tenth.
_target_: plantnet.models.backbone.TimmClassifier
name: ???
size: 128
pretrained: true  # or false, or a weights file
freeze: auto  # stages frozen above the stem: a number, all, or auto for two thirds
dropout: 0.0
zero_head: ${plantnet.if_tuning_transformer:true}  # a random head would wreck its features
