_target_: plantnet.data.augment.Augment
fixed: true
pipelines:
  itself: {}
