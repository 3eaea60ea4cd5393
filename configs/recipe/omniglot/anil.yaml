# @package _global_
# Our own, for two cores. Inner steps are cheap here, and many small ones learn far sooner than a few large ones.
defaults:
  - /backbone: conv4
  - _self_

method: {inner_steps: 10, inner_lr: 0.02, zero_head: true}
episode: {train_query: 2}
train: {steps: 3000, tasks_per_step: 8, val_every: 1000}
optimizer: {name: muon, lr: 1e-2, weight_decay: 0.1}
schedule: {name: linear, warmup: 0.05}
augment: {affine: 0.12}
