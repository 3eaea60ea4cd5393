# Classifier-Baseline, which is also Meta-Baseline's first stage
source: Chen et al. 2021, yinboc/few-shot-meta-baseline at 779fae3
settings:
  dataset: {image_size: 80}
  backbone: {widths: [64, 128, 256, 512]}
  train: {val_every: 0}
  optimizer: {name: sgd, lr: 0.1, weight_decay: 5e-4}
  schedule: {name: milestones, factor: 0.1}
  augment: {resized_crop: 0.08, flip: true}
recipes:
  - dataset: mini_imagenet
    backbone: resnet12
    published: {5w1s: 58.91, 5w5s: 77.76}
    one_model: true
    settings:
      train: {epochs: 100, batch_size: 128}
      schedule: {milestones: [90]}
  - dataset: tiered_imagenet
    backbone: resnet12
    published: {5w1s: 68.07, 5w5s: 83.74}
    one_model: true
    settings:
      train: {epochs: 120, batch_size: 512}
      schedule: {milestones: [40, 80]}
