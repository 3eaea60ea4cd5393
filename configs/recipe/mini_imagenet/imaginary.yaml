# @package _global_
# Our own, for two cores: on the stored features of the pretrained run.
defaults:
  - /backbone: conv4
  - _self_

pretrain: mini_imagenet_prototypes_fast
episode: {train_way: 16, train_query: 6}
train: {steps: 800, val_every: 200, val_episodes: 200, held_out: 30}
optimizer: {lr: 3e-4}
schedule: {name: linear, warmup: 0.05}
