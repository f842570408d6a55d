_target_: torch.optim.AdamW
lr: ${scheduler.base_lr}
weight_decay: 0.01
fused: true
