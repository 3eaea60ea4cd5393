# @package _global_
# A first run, in about a minute on two cores.
defaults:
  - /backbone: conv4
  - _self_

method: {inner_steps: 3, inner_lr: 0.1}
episode: {train_way: 15, train_query: 2}
optimizer: {lr: 3e-3}
schedule: {name: cosine, warmup: 0.1}
