# @package _global_
# Our own, for two cores: a convolutional encoder with a warm-up, and a smaller memory with one head. Santoro et al.
# feed the pixels of 20 px images to the LSTM, for 100,000 episodes.
defaults:
  - /backbone: conv4
  - _self_

method: {units: 128, rows: 64, row_size: 48, heads: 1, warm_up: 1}
train: {steps: 2200, tasks_per_step: 4, val_every: 550}
optimizer: {name: muon, lr: 1e-2, weight_decay: 0.1}
schedule: {name: linear, warmup: 0.05}
augment: {affine: 0.12}
