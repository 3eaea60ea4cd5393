# Rethinking Few-Shot, without its distillation (RFS-simple)
source: Tian et al. 2020, WangYueFt/rfs at f8c837b
departures:
  - The support set gains no augmented copies. A C of 5 gives it the weight of their five copies at a C of 1.
  - The padded crop repeats the border, where theirs is black.
settings:
  method: {inverse_penalty: 5}
  train: {epochs: 100, batch_size: 64, val_every: 0}
  optimizer: {name: sgd, lr: 0.05, weight_decay: 5e-4}
  schedule: {name: milestones, milestones: [60, 80], factor: 0.1}
  augment: {crop: 8, jitter: 0.4, flip: true}
recipes:
  - dataset: mini_imagenet
    backbone: resnet12
    published: {5w1s: 62.02, 5w5s: 79.64}
    one_model: true
    settings:
      backbone: &network {dropout: 0.1, drop_block_rise: 40000}
  - dataset: mini_imagenet
    backbone: conv4
    adapted: true
    departures: ["Their Conv-4 averages its last map, which it does not pool first."]
  - dataset: tiered_imagenet
    backbone: resnet12
    published: {5w1s: 69.74, 5w5s: 84.41}
    one_model: true
    settings:
      backbone: *network
      train: {epochs: 60}
      schedule: {milestones: [30, 40, 50]}
  - dataset: cifar_fs
    backbone: resnet12
    published: {5w1s: 71.5, 5w5s: 86.0}
    one_model: true
    settings: &cifar
      backbone: {<<: *network, drop_block: 2}
      train: {epochs: 90}
      schedule: {milestones: [45, 60, 75]}
      augment: {crop: 4}
  - dataset: fc100
    backbone: resnet12
    published: {5w1s: 42.6, 5w5s: 59.1}
    one_model: true
    settings: *cifar
