# Later entries win over earlier ones, and the command line wins over all.
defaults:
  - command_line
  - _self_
  - scheduler: proposed
  - optimizer: adamw
  - augment: crops
  - optional widest_augment: turns  # no group: the most that the data set allows a recipe
  - trainer: default
  - logger: csv
  - model: mobilenetv2
  - data: sugarcane
  - experiment: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

fold: 0
seed: 0
out: null
init_from: null
drop_classes: false  # lets init_from give up classes that these photos lack

fit:
  label_smoothing: 0.1
  average_weights: true
  keep: last
  patience: null
  flipped_views: false
  discriminant: false  # start a frozen network's head in closed form
  grow_from: ${plantnet.first_set:${fit.grow_to},1}  # 1 turns growth off
  grow_to: null

hydra:
  sweeper:
    _target_: hydra_plugins.plantnet_sweeper.ResumingSweeper
