# Meta-Baseline
source: Chen et al. 2021, yinboc/few-shot-meta-baseline at 779fae3
settings:
  pretrain: prototypes
  dataset: {image_size: 80}
  backbone: {widths: [64, 128, 256, 512]}
  train: {tasks_per_step: 4, tasks_per_chunk: 4, val_episodes: 800}
  optimizer: {name: sgd, lr: 1e-3, weight_decay: 5e-4}
recipes:
  - dataset: mini_imagenet
    backbone: resnet12
    published: {5w1s: 63.17, 5w5s: 79.26}
    settings:
      train: {steps: 4000, val_every: 200}
  - dataset: tiered_imagenet
    backbone: resnet12
    published: {5w1s: 68.62, 5w5s: 83.29}
    settings:
      train: {steps: 200, val_every: 10}
