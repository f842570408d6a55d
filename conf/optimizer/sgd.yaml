_target_: torch.optim.SGD
lr: ${scheduler.base_lr}
momentum: 0.9
weight_decay: 0.0001
fused: true
