_target_: plantnet.training.tracking.Tracker
