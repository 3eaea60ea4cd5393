# @package _global_
# Our own, for two cores: on the stored features of the pretrained run, and tested with the base classes too.
defaults:
  - /backbone: conv4
  - _self_

pretrain: mini_imagenet_prototypes_fast
train: {steps: 600, batch_size: 256, val_every: 200, val_episodes: 200, held_out: 30}
optimizer: {lr: 1e-3, rates: {of_mean: 10, of_mix: 10, query_map: 0.1, weights: 0.1}}
schedule: {name: linear, warmup: 0.05}
eval: {protocol: joint}
