# Covariance Metric Networks
source: Li et al. 2019, WenbinLee/CovaMNet at d65d0bc
departures:
  - The filters start as torch's do, where theirs are N(0, 0.02²).
  - Validation has 1,000 episodes, where theirs has 10,000.
recipes:
  - dataset: mini_imagenet
    backbone: conv4_local
    published: {5w1s: 51.19, 5w5s: 67.65}
    settings:
      method: {unit_length: query_channels, dropout: 0.5, class_batches: true}
      episode: {train_query: "${fewshot.by_shot:15,10}"}
      # Batch norm is frozen after the first 10,000 episodes, and their dropout ends there too.
      train: {steps: 400000, frozen_norm_after: 0.025, val_every: 10000, val_episodes: 1000}
      optimizer: {lr: 1e-3, momentum: 0.5, beta2: 0.9}
      schedule: {name: step, every: 100000, factor: 0.05}
      preprocessing: {mean: [0.5], std: [0.5], filter: bilinear}
