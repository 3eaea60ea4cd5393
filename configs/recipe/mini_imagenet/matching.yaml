# @package _global_
# Ravi and Larochelle's rerun, without their dropout. Not yet run.
defaults:
  - /backbone: conv4
  - _self_

train: {steps: 75000, val_every: 2500}
optimizer: {lr: 1e-4}
