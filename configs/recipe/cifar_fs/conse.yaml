# @package _global_
# Our own, for two cores: eight epochs from scratch, on the training classes alone.
defaults:
  - /backbone: conv4
  - _self_

train: {steps: 2000, batch_size: 128, val_every: 500}
optimizer: {name: muon, lr: 1e-2, weight_decay: 0.1}
schedule: {name: linear, warmup: 0.05}
augment: {crop: 4, flip: true}
eval: {protocol: calibrated_stacking}
