# FRN's first stage: plain batches, rebuilt from a learned map of each base class
method: frn
source: Wertheimer, Tang and Hariharan 2021, Tsingularity/FRN at 64e43f3
settings:
  method: {pretraining: true}
  train: {batch_size: 128, val_episodes: 1000}
  optimizer: {name: sgd, lr: 0.1, nesterov: true, weight_decay: 5e-4}
  schedule: {name: milestones, factor: 0.1}
  augment: {jitter: 0.4, flip: true}
recipes:
  - dataset: mini_imagenet
    backbone: resnet12
    settings:
      train: {epochs: 350, val_every: 7500}
      schedule: {milestones: [200, 300]}
      augment: {resized_crop: 0.08}
  - dataset: tiered_imagenet
    backbone: resnet12
    settings:
      train: {epochs: 90, val_every: 17500}
      schedule: {milestones: [30, 60]}
      augment: {crop: 8}
