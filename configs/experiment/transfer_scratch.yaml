# @package _global_
# The baseline of the transfer experiments: trained on each support set alone
defaults:
  - small/photos_to_characters
  - _self_
  - override /budget: short
  - override /dataset: omniglot
  - override /method: layer_transfer
  - override /backbone: conv4_32

method: {copied_blocks: 0}
train: {steps: 0}
