# Eq. 1
_target_: plantnet.training.schedulers.StepDecay
name: step
base_lr: ${plantnet.rate_for_model:0.008}
drop: 0.5
epochs_per_drop: null  # a fifth of the epochs
per_epoch: false
min_lr: 1.0e-6
