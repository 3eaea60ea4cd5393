# @package _global_
# MAML at 5 shots: a few first-order steps from the pretrained classifier, which has twice the paper's filters
defaults:
  - _self_
  - override /budget: short
  - override /dataset: mini_imagenet
  - override /method: maml
  - override /backbone: conv4
  - override /episode: 5w5s

pretrain: mini_imagenet_prototypes_fast
method: {inner_lr: 0.03, test_inner_steps: 5, first_order: true}
episode: {train_query: 5}
train: {steps: 100, tasks_per_step: 2, val_every: 100, val_episodes: 100}
# The last batch norm's scale sets how fast the head learns, so it moves most.
optimizer: {name: adam, lr: 1e-4, rates: {backbone.blocks.3.1: 100}}
eval: {episodes: 200, shots: [5]}
