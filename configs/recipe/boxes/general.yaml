# @package _global_
# Our own: a head on the regions of a frozen detector.
defaults:
  - /backbone: detector
  - _self_

train: {val_episodes: 20}
eval: {episodes: 100}
