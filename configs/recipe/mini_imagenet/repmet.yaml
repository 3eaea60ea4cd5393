# @package _global_
# Our own, for two cores: on the stored features of the pretrained run, and tested with queries of no class too.
defaults:
  - /backbone: conv4
  - _self_

pretrain: mini_imagenet_prototypes_fast
train: {steps: 600, batch_size: 256, val_every: 100, val_episodes: 200, held_out: 30}
schedule: {name: linear, warmup: 0.05}
eval: {protocol: open_set}
