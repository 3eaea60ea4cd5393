# @package _global_
# Our own, for two cores: half of the paper's filters, two inner steps for its five, and a head that starts at zero.
defaults:
  - /backbone: conv4_32
  - _self_

method: {inner_steps: 2, inner_lr: 0.5, zero_head: true}
episode: {train_query: 2}
train: {steps: 2400, tasks_per_step: 8, val_every: 800, val_episodes: 300}
optimizer: {name: muon, lr: 6e-3, weight_decay: 0.1}
schedule: {name: linear, warmup: 0.05}
augment: {affine: 0.1}
