# @package _global_
# Our own, for two cores. Not yet run.
defaults:
  - /backbone: conv4
  - _self_

episode: {train_way: 20, train_query: 5}
train: {steps: 12000, val_every: 1000}
optimizer: {name: adamw, lr: 3e-3, weight_decay: 0.05}
schedule: {name: cosine, warmup: 0.05}
augment: {crop: 4, flip: true, jitter: 0.2}
