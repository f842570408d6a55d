defaults:
  - command_line
  - _self_
  - augment: null  # unused, but some data sets choose one
  - optional widest_augment: null  # likewise
  - data: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

run: ???
method: null  # which one, if run is a sweep of several
out: null
trainer:
  accelerator: auto
data:
  root: null
