# Eq. 3
_target_: plantnet.training.schedulers.CosineDecay
name: cosine
base_lr: ${plantnet.rate_for_model:0.008}
alpha: 0.01
restarts: 0
per_epoch: false
min_lr: 1.0e-6
