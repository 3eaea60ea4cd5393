# @package _global_
# Our own.
defaults:
  - /recipe/sinusoid/general
  - _self_

method: {inner_lr: 0.01, inner_steps: 8, test_inner_steps: 32, test_inner_batch: 10}
train: {steps: 5000, tasks_per_step: 5}
optimizer: {lr: 1}
