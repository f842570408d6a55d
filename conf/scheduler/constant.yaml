_target_: plantnet.training.schedulers.ConstantRate
name: constant
base_lr: ${plantnet.rate_for_model:0.001}
per_epoch: false
min_lr: 1.0e-6
