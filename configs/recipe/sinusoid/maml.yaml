# @package _global_
# The paper's inner loop, with a seventh of its steps at a falling learning rate.
defaults:
  - /recipe/sinusoid/general
  - _self_

method: {inner_lr: 0.01, inner_steps: 1, test_inner_steps: 10}
