# Multi-task training, by the settings of SimpleShot's plain classifier
source: Wang et al. 2019, mileyan/simple_shot at 5d38fc8
adapted: true
departures: [Their paper trains on one data set. The test fits a linear classifier.]
settings:
  train: {epochs: 90, batch_size: 256, val_every: 600}
  optimizer: {name: sgd, lr: 0.1, weight_decay: 1e-4}
  schedule: {name: milestones, milestones: [45, 67], factor: 0.1}
  augment: {resized_crop: 0.08, flip: true}
recipes:
  - {dataset: mini_imagenet, backbone: resnet18}
