# Eq. 4
_target_: plantnet.training.schedulers.SineDecay
name: sine
base_lr: ${plantnet.rate_for_model:0.002}
alpha: 0.5
beta: null  # 200 / epochs
per_epoch: false
min_lr: 1.0e-6
