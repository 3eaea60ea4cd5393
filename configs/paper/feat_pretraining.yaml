# FEAT's first stage: a plain classifier. Its authors give these settings in their repository's discussions.
method: prototypes
source: Ye et al. 2020, Sha-Lab/FEAT at 47bdc7c
departures:
  - The resized crop is cut from the resized image, where theirs is cut from the original, and the test takes no central crop.
  - The checkpoint is chosen by cosines on 5-way episodes, where they take episodes of all validation classes.
settings:
  train: {batch_size: 128, val_every: 600}
  optimizer: {weight_decay: 5e-4}
  schedule: {name: milestones, factor: 0.1}
  augment: {resized_crop: 0.08, jitter: 0.4, flip: true}
recipes:
  - dataset: mini_imagenet
    backbone: conv4
    settings:
      backbone: {pooling: max}
      train: {epochs: 800}
      schedule: {milestones: [170, 300, 400, 500]}
  - dataset: mini_imagenet
    backbone: resnet12
    settings:
      backbone: &resnet12 {dropout: 0.1, drop_block_rise: 40000}
      train: {epochs: 500}
      optimizer: &sgd {name: sgd, lr: 0.1, nesterov: true}
      schedule: {milestones: [350, 400, 440, 460, 480]}
  - dataset: tiered_imagenet
    backbone: resnet12
    settings:
      backbone: *resnet12
      train: {epochs: 600, val_every: 7000}
      optimizer: *sgd
      schedule: {milestones: [400, 500, 550, 580]}
  - dataset: cub
    backbone: conv4
    settings:
      dataset: {crop: true}
      backbone: {pooling: max}
      train: {epochs: 500, batch_size: 256, val_every: 100}
      schedule: {milestones: [300, 350, 400, 450]}
