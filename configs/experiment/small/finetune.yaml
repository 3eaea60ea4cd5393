# @package _global_
# Our own, for a CPU. The inner rate and epochs were chosen on the validation tasks.
method: {inner_lr: 1e-3, inner_epochs: 20}
train: {steps: 400, val_every: 0}
optimizer: {lr: 1e-4}
