# @package _global_
# For two cores: a short pretraining, whose last step is kept, and few episodes, as each trains the network.
train: {steps: 1200, batch_size: 64, val_every: 0}
eval: {ways: [5], shots: [1, 5], episodes: 150}
augment: {crop: 2, flip: false, jitter: 0}
