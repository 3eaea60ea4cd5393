# @package _global_
# For a method of your own that names no recipe. It trains at episode.way, so a fixed head can use it too.
defaults:
  - /backbone: conv4
  - _self_

episode: {train_query: 5}
train: {steps: 8000, tasks_per_step: 4, batch_size: 128, val_every: 2000}
optimizer: {name: muon, lr: 3e-3, weight_decay: 0.1}
schedule: {name: linear, warmup: 0.05}
augment: {crop: 4, flip: true}
