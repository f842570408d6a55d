max_epochs: 9
accelerator: auto
devices: 1
precision: auto
