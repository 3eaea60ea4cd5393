# @package _global_
# For any policy.
defaults:
  - /backbone: none
  - _self_

eval: {episodes: 20000}
