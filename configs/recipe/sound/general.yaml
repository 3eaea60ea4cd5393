# @package _global_
# Our own, for any method on sound: a small network, from scratch.
defaults:
  - /backbone: log_mel
  - _self_

episode: {train_query: 5}
train: {steps: 600, val_every: 200, val_episodes: 100}
optimizer: {name: adamw, lr: 2e-3, weight_decay: 0.05}
schedule: {name: cosine, warmup: 0.05}
