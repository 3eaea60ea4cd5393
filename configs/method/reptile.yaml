# @package _global_
# Reptile: move the weights towards those trained on each task (fixed way; transductive)
method:
  _target_: fewshot.methods.optimization.reptile.Reptile
  inner_steps: 8
  inner_batch: 10
  test_inner_steps: 50
  test_inner_batch: 5
  inner_lr: 1e-3
  inner_reduction: sum    # of a minibatch's losses: sum, as in the authors' code, or mean
  transductive: true      # false: each query is alone in a batch with the support set
  zero_head: false        # start the head at zero
  head_start: torch       # or else: torch, xavier, or normal (with a deviation of 1)

# The outer update is part of the method: a plain step whose size falls from 1 to 0.
optimizer: {name: sgd, lr: 1, momentum: 0}
schedule: {name: linear}
train: {tasks_per_step: 5}
episode: {train_shot: 10}
