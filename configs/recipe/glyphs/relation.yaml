# @package _global_
# A first run, in about a minute on two cores.
defaults:
  - /backbone: conv4_relation
  - _self_

episode: {train_way: 10, train_query: 2}
optimizer: {lr: 3e-3}
schedule: {name: cosine, warmup: 0.1}
