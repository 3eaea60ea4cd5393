# @package _global_
# Our own, for two cores: Muon, many ways with few queries, a temperature, and images that grow.
defaults:
  - /backbone: conv4
  # Kept apart, because other methods borrow this recipe and must not get ProtoNet's options.
  - optional /recipe/mini_imagenet/options: ${method}
  - _self_

episode: {train_way: 32, train_query: 3}
train: {steps: 10000, val_every: 2500}
optimizer: {name: muon, lr: 1e-2, weight_decay: 0.1, decay_vectors: false}
schedule: {name: linear, warmup: 0.03}
augment: {flip: true, zoom: 0.2, sizes: [48, 48, 48, 64, "${dataset.image_size}"]}
