# @package _global_
# Reptile: move the weights towards those trained on each task (fixed way; transductive)
method:
  _target_: fewshot.methods.optimization.reptile.Reptile

# The outer update is part of the method: a plain step whose size falls from 1 to 0.
optimizer: {name: sgd, lr: 1, momentum: 0}
schedule: {name: linear}
train: {tasks_per_step: 5}
episode: {train_shot: 10}
