# @package _global_
# The short recipe, trained on 5-shot episodes
defaults:
  - override /budget: short
  - override /dataset: mini_imagenet
  - override /method: protonet
  - override /episode: 5w5s
