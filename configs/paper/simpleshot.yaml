# SimpleShot, which is also the first stage of the methods whose papers have none for these data
source: Wang et al. 2019, mileyan/simple_shot at 5d38fc8
departures:
  - The resized crop is cut from the resized image, where theirs is cut from the original, and the test takes no central crop.
  - The checkpoint is chosen on centred features, where they choose by plain cosines.
  - The base classes' mean is that of 100 images of each.
settings:
  train: {epochs: 90, batch_size: 256, val_every: 600}
  optimizer: {name: sgd, lr: 0.1, weight_decay: 1e-4}
  schedule: {name: milestones, milestones: [45, 67], factor: 0.1}
  augment: {resized_crop: 0.08, flip: true}
recipes:
  - dataset: mini_imagenet
    backbone: resnet18
    published: {5w1s: 62.85, 5w5s: 80.02}
    one_model: true
  - dataset: mini_imagenet
    backbone: conv4
    published: {5w1s: 49.69, 5w5s: 66.92}
    one_model: true
  - dataset: mini_imagenet
    backbone: resnet10
    published: {5w1s: 60.85, 5w5s: 78.40}
    one_model: true
  - dataset: mini_imagenet
    backbone: wrn28_10
    departures: [&wide "A block's first convolution has the stride, where in theirs the second has."]
  - dataset: tiered_imagenet
    backbone: resnet18
    settings: &tiered
      train: {val_every: 7000}
      schedule: {milestones: [30, 60]}
  - dataset: tiered_imagenet
    backbone: conv4
    settings: *tiered
  - dataset: tiered_imagenet
    backbone: wrn28_10
    departures: [*wide]
    settings: *tiered
  - dataset: omniglot
    backbone: conv4
    adapted: true
    settings:
      augment: {resized_crop: 0, flip: false, affine: 0.12}
