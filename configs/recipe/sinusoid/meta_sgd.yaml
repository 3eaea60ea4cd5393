# @package _global_
# MAML's, with one step at test too.
defaults:
  - /recipe/sinusoid/general
  - _self_

method: {inner_lr: 0.01}
