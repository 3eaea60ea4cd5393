# @package _global_
# The recipe in Nichol et al.'s code for 5 ways, transductive
defaults:
  - override /dataset: omniglot
  - override /method: reptile
  - override /recipe: general
  - override /backbone: conv4_strided_flat

# Departures: grey images, the fixed split for their shuffled one, and rotated classes at test too.
dataset: {split: trainval}
method: {inner_steps: 5, inner_batch: 10, test_inner_steps: 50, test_inner_batch: 5, inner_lr: 1e-3}
episode: {query: 1, train_shot: 10}
train: {steps: 100000, tasks_per_step: 5, tasks_per_chunk: 1}
eval: {episodes: 10000}
