# @package _global_
# The default recipe, trained on 5-shot episodes
defaults:
  - override /dataset: mini_imagenet
  - override /method: protonet
  - override /episode: 5w5s
