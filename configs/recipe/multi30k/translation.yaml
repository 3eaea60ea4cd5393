# @package _global_
# Our own, for two cores: a narrow Transformer, a small vocabulary and Muon.
defaults:
  - /backbone: encoder
  - _self_

method: {label_smoothing: 0.0}
backbone: {vocabulary: 3000, width: 128, layers: 2, dropout: 0.0}
train: {steps: 2100, batch_size: 96, val_every: 700, val_episodes: 200}
optimizer: {name: muon, lr: 5e-3, weight_decay: 0.1, decay_vectors: false, clip_norm: 1}
schedule: {name: linear, warmup: 0.05}
