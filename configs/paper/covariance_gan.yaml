# Covariance-preserving adversarial augmentation. The paper's benchmark is ImageNet.
source: Gao et al. 2018
adapted: true
departures: ["The features are those of SimpleShot's network, and the settings are ours."]
settings:
  pretrain: simpleshot
  episode: {train_way: 6, train_query: 16}
  train: {steps: 10000, val_every: 0}
  optimizer: {momentum: 0.5}
  schedule: {name: linear, warmup: 0.05}
recipes:
  - {dataset: mini_imagenet, backbone: resnet18}
  - {dataset: omniglot, backbone: conv4}
  - {dataset: omniglot, backbone: resnet18}
