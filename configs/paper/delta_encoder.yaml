# The Delta-encoder
source: Schwartz et al. 2018
adapted: true
departures: ["The features are those of SimpleShot's network, and the settings are ours."]
settings:
  pretrain: simpleshot
  episode: {train_way: 16, train_query: 6}
  train: {steps: 10000, val_every: 0}
  schedule: {name: linear, warmup: 0.05}
recipes:
  - {dataset: mini_imagenet, backbone: resnet18}
  - {dataset: omniglot, backbone: conv4}
  - {dataset: omniglot, backbone: resnet18}
