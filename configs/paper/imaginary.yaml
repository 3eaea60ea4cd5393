# Learning from imaginary data. The paper's benchmark is ImageNet.
source: Wang et al. 2018
adapted: true
departures: ["The features are those of SimpleShot's network, and the settings are ours."]
settings:
  pretrain: simpleshot
  episode: {train_way: 16, train_query: 6}
  train: {steps: 20000}
  optimizer: {lr: 3e-4}
  schedule: {name: linear, warmup: 0.05}
recipes:
  - {dataset: mini_imagenet, backbone: resnet18}
  - {dataset: omniglot, backbone: conv4}
  - {dataset: omniglot, backbone: resnet18}
