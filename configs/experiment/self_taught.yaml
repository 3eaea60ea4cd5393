# @package _global_
# An autoencoder of Omniglot's training images, without their labels
defaults:
  - override /budget: short
  - override /dataset: omniglot
  - override /method: self_taught
