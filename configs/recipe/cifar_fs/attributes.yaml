# @package _global_
# Our own, for the 20 classes that Animals with Attributes describes: 13 to train, 3 to validate and 4 to test on.
defaults:
  - /recipe/cifar_fs/conse
  - _self_

class_vectors: {partial: true}
episode: {way: 3}
train: {steps: 800, val_every: 200}
