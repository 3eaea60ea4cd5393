# Meta DeepBDC's first stage: a plain classifier of its pooled features
method: deepbdc
source: Xie et al. 2022, Fei-Long121/DeepBDC at adfab39
departures:
  - The resized crop is cut from the resized image, where theirs is cut from the original, and the test takes no central crop.
settings:
  method: {pretraining: true, similarity: product}
  train: {batch_size: 64}
  optimizer: {name: sgd, lr: 0.05, nesterov: true, weight_decay: 5e-4}
  schedule: {name: milestones, factor: 0.1}
  augment: {resized_crop: 0.08, jitter: 0.4, flip: true}
recipes:
  - dataset: mini_imagenet
    backbone: resnet12
    settings:
      backbone: {last_pool: false}
      train: {epochs: 170, val_every: 600, val_episodes: 600}
      optimizer: {rates: {log_temperature: 0.02}}
      schedule: {milestones: [100, 150]}
  - dataset: tiered_imagenet
    backbone: resnet12
    settings:
      backbone: {last_pool: false}
      method: {size: 256, dropout: 0.6}
      train: {epochs: 100, val_every: 7000, val_episodes: 1000}
      optimizer: {weight_decay: 1e-4, rates: {log_temperature: 0.02}}
      schedule: {milestones: [40, 70]}
  - dataset: cub
    backbone: resnet18
    settings:
      dataset: {image_size: 224}
      backbone: {stem: imagenet, last_stride: 1}
      method: {size: 256, dropout: 0.6}
      train: {epochs: 400, val_every: 0}
      schedule: {name: constant}
