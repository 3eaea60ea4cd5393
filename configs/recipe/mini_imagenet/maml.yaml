# @package _global_
# Our own, for two cores: Finn et al.'s network, from pretrained weights and a head that starts at zero and moves slowly.
# It tests with the 5 inner steps of training, where they take 10.
defaults:
  - /backbone: conv4_32
  - _self_

pretrain: mini_imagenet_prototypes_fast
method: {inner_steps: 5, inner_lr: 0.1, zero_head: true}
episode: {train_query: 10}
train: {steps: 2600, tasks_per_step: 2, val_every: 1300, val_episodes: 300, held_out: 30}
optimizer: {lr: 6e-4, clip_value: 10, rates: {head: 0.03}}
schedule: {name: linear, warmup: 0.05}
augment: {flip: true, zoom: 0.2}
