# @package _global_
# Our own: the head starts as the detector's features, trains briefly on the base classes, and is tuned on each episode.
defaults:
  - /recipe/boxes/general
  - _self_

method: {residual: true, inner_steps: 20}
train: {steps: 100, batch_size: 256, val_every: 50}
optimizer: {lr: 1e-5, rates: {representatives: 1000}}
schedule: {name: linear, warmup: 0.05}
