# Deep Nearest Neighbour Neural Network
source: Li et al. 2019, WenbinLee/DN4 at 440857b, 2019 version
departures: ["The filters start as torch's do, where theirs are N(0, 0.02²)."]
recipes:
  - dataset: mini_imagenet
    backbone: conv4_local
    published: {5w1s: 51.24, 5w5s: 71.02}
    settings:
      method: {class_batches: true}
      episode: {train_query: "${fewshot.by_shot:15,10}"}
      # Batch norm is frozen after the first 10,000 episodes.
      train: {steps: 300000, frozen_norm_after: 0.033333, val_every: 10000, val_episodes: 1000}
      optimizer: {lr: 5e-3, momentum: 0.5, beta2: 0.9}
      schedule: {name: step, every: 100000, factor: 0.05}
      preprocessing: {mean: [0.5], std: [0.5], filter: bilinear}
