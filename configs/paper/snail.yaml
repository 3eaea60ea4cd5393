# SNAIL. The paper has no code. Its blocks are in method/snail.yaml, and the optimiser here is our own.
source: Mishra et al. 2018
adapted: true
departures: [A second loss trains the features in the first quarter of training.]
settings:
  method: {warm_up: 0.25}
  episode: {train_query: 2}
  train: {steps: 50000, tasks_per_step: 8, val_every: 2500}
  optimizer: {lr: 3e-4}
  schedule: {name: cosine, warmup: 0.05}
  eval: {shots: ["${episode.shot}"]}   # its convolutions are sized for the shots that it is trained on
recipes:
  - dataset: mini_imagenet
    backbone: resnet12
    departures: [Their residual network is narrower.]
    settings:
      augment: {crop: 8, flip: true, jitter: 0.4}
  - dataset: omniglot
    backbone: conv4
    episodes: [5w1s, 5w5s, 20w1s, 20w5s]
