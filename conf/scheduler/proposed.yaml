# A reconstruction: our copy of the paper lacks its Eq. 5.
# Any verdict is on this reconstruction, not on the authors' formula.
_target_: plantnet.training.schedulers.ProposedDecay
name: proposed
base_lr: ${plantnet.rate_for_model:0.002}
alpha: 0.5
beta: null  # 200 / epochs
gamma: 3
damp: sine  # or all, the other reading
per_epoch: false
min_lr: 1.0e-6
