# Feature Map Reconstruction Networks. An epoch of theirs draws each training image once, so it is turned into steps here.
source: Wertheimer, Tang and Hariharan 2021, Tsingularity/FRN at 64e43f3
departures: ["The crops come from images at 84 px, and theirs from the full-size ones. The test takes no central crop."]
settings:
  method: {auxiliary: 0.03}
  episode: {train_way: 20, train_shot: 5, train_query: 15}
  optimizer: {name: sgd, lr: 1e-3, nesterov: true, weight_decay: 5e-4}
  schedule: {name: milestones, factor: 0.1}
  augment: {resized_crop: 0.08, jitter: 0.4, flip: true}
recipes:
  - dataset: mini_imagenet
    backbone: resnet12
    one_model: true
    published: {5w1s: 66.45, 5w5s: 82.83}
    settings:
      pretrain: frn_pretraining
      train: {steps: 14400, val_every: 480, val_episodes: 1000}
      schedule: {milestones: [6720, 11520]}
  - dataset: tiered_imagenet
    backbone: resnet12
    one_model: true
    published: {5w1s: 71.16, 5w5s: 86.01}
    settings:
      pretrain: frn_pretraining
      train: {steps: 67200, val_every: 5600, val_episodes: 1000}
      schedule: {milestones: [33600, 56000]}
      augment: {resized_crop: 0, crop: 8}
  - &birds
    dataset: cub
    backbone: conv4
    adapted: true
    departures: [Their figures on CUB are for images that are cut to the birds' boxes.]
    settings:
      train: {steps: 9600, val_every: 240, val_episodes: 1000}
      optimizer: {lr: 0.1}
      schedule: {milestones: [4800]}
  - <<: *birds
    backbone: resnet12
    settings:
      episode: {train_way: 10}
      train: {steps: 28800, val_every: 480, val_episodes: 1000}
      optimizer: {lr: 0.1}
      schedule: {milestones: [9600, 19200]}
  - dataset: mini_imagenet
    backbone: conv4
    adapted: true
    departures: [These are their settings for Conv-4 on CUB.]
    settings:
      train: {steps: 9600, val_every: 240, val_episodes: 1000}
      optimizer: {lr: 0.1}
      schedule: {milestones: [4800]}
