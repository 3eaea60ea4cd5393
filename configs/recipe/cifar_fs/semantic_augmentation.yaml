# @package _global_
# Our own, for two cores: on the stored features of conse's classifier.
defaults:
  - /backbone: conv4
  - _self_

pretrain: zero_shot_conse
episode: {train_way: 32, train_query: 4}
train: {steps: 1500, val_every: 500, val_episodes: 200}
schedule: {name: linear, warmup: 0.05}
