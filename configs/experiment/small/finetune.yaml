# @package _global_
# Our own, for a CPU.
method: {inner_lr: 3e-4, inner_epochs: 20}
train: {steps: 1000, val_every: 500}
optimizer: {lr: 3e-4}
