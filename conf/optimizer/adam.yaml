# Weight decay here is an L2 penalty, as in the learning-rate paper.
_target_: torch.optim.Adam
lr: ${scheduler.base_lr}
weight_decay: 0.001
fused: true
