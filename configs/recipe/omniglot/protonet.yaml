# @package _global_
# Our own, for two cores. Snell et al. train with 5 queries, a rate of 1e-3 halved every 2,000 steps, and no distortion.
defaults:
  - /backbone: conv4
  - _self_

episode: {train_way: 60, train_query: 1}
train: {steps: 2000, val_every: 500}
optimizer: {lr: 4e-3}
schedule: {name: cosine, warmup: 0.1}
augment: {affine: 0.12}
