# @package _global_
# Multi-task training on the supervised sets, then fine-tuning of the whole model
defaults:
  - override /dataset: hybrid
  - override /method: finetune

dataset: {self_supervised: 0}
episode: {way: 2, shot: 4}
train: {val_episodes: 10}
