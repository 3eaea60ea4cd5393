# @package _global_
# Our own, for two cores: the paper has no recipe for Omniglot. A small LSTM takes two steps, at first large ones. The
# backbone's maps stay 5x5, which steadies the statistics of a 1-shot support set.
defaults:
  - /backbone: conv4_relation_32
  - _self_

method: {inner_steps: 2, inner_lr: 0.9, units: 8, zero_head: true}
episode: {train_query: 4}
train: {steps: 4500, tasks_per_step: 2, val_every: 900, val_episodes: 200}
optimizer: {name: muon, lr: 4e-3, weight_decay: 0.1}
schedule: {name: linear, warmup: 0.05}
augment: {affine: 0.1}
