# @package _global_
# Our own, for two cores: small photographs in the place of the paper's digits, and a shorter task.
defaults:
  - /backbone: pixels
  - _self_

dataset: {image_size: 8}
method: {inner_steps: 40, inner_batch: 64}
episode: {shot: 100, train_shot: 100}
train: {steps: 500, val_every: 250, val_episodes: 20}
optimizer: {lr: 3e-2, clip_norm: 1}
schedule: {name: linear, warmup: 0.05}
eval: {shots: [100], episodes: 100}
