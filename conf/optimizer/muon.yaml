_target_: plantnet.training.muon.Muon
lr: ${scheduler.base_lr}
weight_decay: 0.2
