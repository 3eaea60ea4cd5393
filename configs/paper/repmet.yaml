# RepMet's head. The paper's few-shot benchmark is one of detection.
source: Karlinsky et al. 2019
adapted: true
departures: ["The features are those of SimpleShot's network, and the settings are ours."]
settings:
  pretrain: simpleshot
  train: {steps: 10000, batch_size: 256, val_every: 100}
  schedule: {name: linear, warmup: 0.05}
  eval: {protocol: open_set}
recipes:
  - {dataset: mini_imagenet, backbone: resnet18}
  - {dataset: omniglot, backbone: conv4}
  - {dataset: omniglot, backbone: resnet18}
