max_epochs: 8
accelerator: auto
devices: 1
precision: auto
