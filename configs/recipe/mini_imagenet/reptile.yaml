# @package _global_
# Our own, for two cores: Nichol et al.'s network and inner loop, from pretrained weights and a head that starts at zero
# and moves slowly. They take 100,000 outer steps from a rate of 1, and 50 inner steps at test.
defaults:
  - /backbone: conv4_32
  - _self_

pretrain: mini_imagenet_prototypes_fast
method: {inner_steps: 8, inner_batch: 10, test_inner_steps: 10, test_inner_batch: 15, zero_head: true}
episode: {train_shot: 15}
train: {steps: 150, val_every: 150, val_episodes: 200, held_out: 30}
optimizer: {lr: 0.03, rates: {head: 0.03}}
