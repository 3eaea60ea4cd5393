# @package _global_
# A first run, in under a minute on two cores.
defaults:
  - /backbone: conv4
  - _self_

episode: {train_way: 20, train_query: 2}
optimizer: {lr: 3e-3}
schedule: {name: cosine, warmup: 0.1}
