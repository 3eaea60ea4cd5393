# @package _global_
# A first run, in about a minute on two cores.
defaults:
  - /backbone: conv4_relation_32
  - _self_

method: {inner_steps: 2, inner_lr: 0.9, units: 4, zero_head: true}
episode: {train_query: 3}
optimizer: {lr: 3e-3}
schedule: {name: cosine, warmup: 0.1}
