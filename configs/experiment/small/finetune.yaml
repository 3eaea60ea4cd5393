# @package _global_
# Our own, for a CPU. The inner rate is the best of 1e-4, 3e-4 and 1e-3 on the validation tasks, by a hair.
method: {inner_lr: 1e-3, inner_epochs: 20}
train: {steps: 400, val_every: 0}
optimizer: {lr: 1e-4}
