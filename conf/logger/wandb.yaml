_target_: plantnet.training.tracking.WandbTracker
project: plantnet
entity: null
offline: false
photos: false  # true uploads the most confident mistakes
