# @package _global_
# A first run, in under a minute on two cores.
defaults:
  - /backbone: conv4
  - _self_

optimizer: {lr: 5e-3}
schedule: {name: cosine, warmup: 0.1}
