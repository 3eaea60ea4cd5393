# Meta Networks: the optimiser of the authors' code, for a length of our own
source: Munkhdalai and Yu 2017
adapted: true
departures:
  - Their networks have five convolutions, all with fast weights. Here one backbone without any serves both.
  - A second loss trains the features in the first quarter of training, and the cosines are scaled.
settings:
  method: {warm_up: 0.25}
  train: {steps: 100000, val_every: 5000}
  optimizer: {clip_norm: 10}
recipes:
  - dataset: mini_imagenet
    backbone: conv4
  - dataset: omniglot
    backbone: conv4
    episodes: [5w1s, 20w1s]
