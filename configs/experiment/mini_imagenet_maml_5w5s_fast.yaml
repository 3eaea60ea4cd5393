# @package _global_
# MAML at 5 shots: a few steps from the pretrained classifier, which has twice the paper's filters
defaults:
  - _self_
  - override /budget: short
  - override /dataset: mini_imagenet
  - override /method: maml
  - override /backbone: conv4
  - override /episode: 5w5s

pretrain: mini_imagenet_prototypes_fast
method: {inner_lr: 0.03, test_inner_steps: 5}
episode: {train_query: 5}
train: {steps: 150, tasks_per_step: 2, val_every: 150, val_episodes: 100}
optimizer: {lr: 3e-4}
eval: {episodes: 300, shots: [5]}
