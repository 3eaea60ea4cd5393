# @package _global_
# A classifier of source='s classes, used on the target as it is (same classes)
method:
  _target_: fewshot.methods.transfer.dann.SourceOnly

# As in DANN's paper. No checkpoint can be chosen for the target without its labels, so the last is kept.
optimizer: {name: sgd, lr: 0.01}
schedule: {name: inverse}
train: {val_every: 0}
episode: {shot: 0}
