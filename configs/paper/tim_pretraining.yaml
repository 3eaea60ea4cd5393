# The first stage of TIM, Alpha-TIM and LaplacianShot: SimpleShot's, with colour jitter and label smoothing
method: prototypes
source: Boudiaf et al. 2020, mboudiaf/TIM at c324ca8
departures:
  - The resized crop is cut from the resized image, where theirs is cut from the original, and the test takes no central crop.
settings:
  method: {label_smoothing: 0.1}
  train: {epochs: 90, batch_size: 256, val_every: 150}
  optimizer: {name: sgd, lr: 0.1, weight_decay: 1e-4}
  schedule: {name: milestones, milestones: [45, 67], factor: 0.1}
  augment: {resized_crop: 0.08, jitter: 0.4, flip: true}
recipes:
  - dataset: mini_imagenet
    backbone: resnet18
  - dataset: mini_imagenet
    backbone: wrn28_10
    departures: [&wide "A block's first convolution has the stride, where in theirs the second has."]
    settings:
      train: {batch_size: 128, val_every: 300}
  - dataset: tiered_imagenet
    backbone: resnet18
    settings: &tiered
      train: {val_every: 1750}
  - dataset: tiered_imagenet
    backbone: wrn28_10
    departures: [*wide]
    settings: *tiered
  - dataset: cub
    backbone: resnet18
    settings:
      train: {val_every: 23}
