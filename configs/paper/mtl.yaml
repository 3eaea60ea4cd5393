# Meta-transfer learning, as in its authors' PyTorch code. That has no hard tasks, and not the ResNet-12 of their figures.
source: Sun et al. 2019, the PyTorch code in yaoyao-liu/meta-transfer-learning at 7f71fdd
departures:
  - Batch norm keeps its statistics and its scales, where theirs goes on learning.
  - The outer gradient is of second order, and theirs of first.
recipes:
  - dataset: mini_imagenet
    backbone: resnet25
    settings:
      pretrain: mtl_pretraining
      dataset: {image_size: 80}
      method: {inner_steps: 100, learned_head: true}
      train: {steps: 10000, val_every: 100, val_episodes: 600}
      optimizer: {lr: 1e-4, rates: {head: 10}}
      schedule: {name: step, every: 1000, factor: 0.5}
