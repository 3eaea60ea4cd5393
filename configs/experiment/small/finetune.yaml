# @package _global_
# Our own, for a CPU.
method: {inner_lr: 3e-4, inner_epochs: 20}
train: {steps: 1500, val_every: 500, val_episodes: 10}
optimizer: {lr: 3e-4}
