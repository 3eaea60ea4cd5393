# @package _global_
# Our own.
defaults:
  - /recipe/sinusoid/general
  - _self_

method: {inner_lr: 0.01, inner_steps: 5, test_inner_steps: 10}
