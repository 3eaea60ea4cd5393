# For the methods that fit a classifier to pretrained features, and whose papers have no settings for these data
source: Wang et al. 2019, whose network is the first stage
adapted: true
settings:
  pretrain: simpleshot
  train: {steps: 0, val_episodes: 100}
recipes:
  - {dataset: mini_imagenet, backbone: resnet18}
  - {dataset: omniglot, backbone: conv4}
  - {dataset: omniglot, backbone: resnet18}
