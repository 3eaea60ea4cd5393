# @package _global_
# A first run, in about a minute on two cores.
defaults:
  - /backbone: conv4_strided
  - _self_

method: {hidden: 64, size: 32, inner_steps: 1, inner_lr: 0.1, test_inner_steps: 3}
episode: {train_query: 1}
train: {tasks_per_step: 8}
optimizer: {lr: 3e-3}
schedule: {name: cosine, warmup: 0.1}
