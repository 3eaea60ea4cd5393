# @package _global_
# The recipe in Finn et al.'s code for 5-way 1-shot
defaults:
  - override /dataset: omniglot
  - override /method: maml
  - override /recipe: general
  - override /backbone: conv4_strided

# Departures: grey images, the fixed split for their shuffled one, torch's initial weights, selection on validation.
method: {inner_steps: 1, test_inner_steps: 10, inner_lr: 2.0}
episode: {query: 1}
train: {steps: 60000, tasks_per_step: 32, val_every: 2000}
eval: {shots: [1], episodes: 10000}
