# Eq. 2
_target_: plantnet.training.schedulers.ExponentialDecay
name: exp
base_lr: ${plantnet.rate_for_model:0.004}
k: null  # 5 / epochs
per_epoch: false
min_lr: 1.0e-6
