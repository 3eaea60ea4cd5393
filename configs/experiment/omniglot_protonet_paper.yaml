# @package _global_
# Snell et al.'s recipe for 1 shot, on all 1,200 training characters
defaults:
  - override /dataset: omniglot
  - override /method: protonet
  - override /recipe: general

# Departures: grey images, and a fixed length in place of their early stopping.
dataset: {split: trainval}
episode: {train_way: 60, train_query: 5}
train: {steps: 20000}
schedule: {name: step, every: 2000, factor: 0.5}
