# @package _global_
# Our own, for two cores: Muon, a temperature, many splits of each episode, and images that grow.
defaults:
  - /backbone: conv4
  # Kept apart, because other methods borrow this recipe and must not get ProtoNet's options.
  - optional /recipe/mini_imagenet/options: ${method}
  - _self_

episode: {train_way: 16, train_query: 6}
train: {steps: 8000, val_every: 4000}
optimizer: {name: muon, lr: 6e-3, weight_decay: 0.1, decay_vectors: false}
schedule: {name: linear, warmup: 0.03}
augment: {crop: 4, flip: true, sizes: [48, 48, 48, 64, "${dataset.image_size}"]}
