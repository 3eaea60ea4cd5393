# @package _global_
# Our own, for two cores: Li et al.'s network, with Muon, few queries, and images that grow.
# The test has only 600 episodes, as 2,000 would take four times as long as the training.
defaults:
  - /backbone: conv4_local
  - _self_

episode: {train_way: 10, train_query: 3}
train: {steps: 4000, val_every: 2000, val_episodes: 200}
eval: {episodes: 600}
optimizer: {name: muon, lr: 1e-2, weight_decay: 0.1}
schedule: {name: linear, warmup: 0.05}
augment: {flip: true, sizes: [32, 48, 48, 64, "${dataset.image_size}"]}
