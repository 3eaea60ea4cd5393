# Proto-MAML. The paper's figures are on Meta-Dataset; these are its code's defaults for Conv-4.
source: Triantafillou et al. 2020, google-research/meta-dataset at 1676095
adapted: true
settings:
  method: {inner_steps: 5, inner_lr: 0.01, first_order: true}
  train: {steps: 75000, val_every: 2500, val_episodes: 600}
  optimizer: {lr: 1e-4, weight_decay: 1e-4, decay_vectors: false}
  schedule: {name: step, every: 5000, factor: 0.5}
  eval: {shots: ["${episode.shot}"]}
recipes:
  - dataset: mini_imagenet
    backbone: conv4
