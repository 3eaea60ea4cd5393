# @package _global_
# Our own, for two cores. Finn et al. take 60,000 steps of 32 tasks at a constant 1e-3, from a random head.
defaults:
  - /backbone: conv4_strided
  - _self_

method:
  inner_steps: 1
  test_inner_steps: ${fewshot.max:3,${method.inner_steps}}
  inner_lr: 0.4
  zero_head: true
episode: {train_query: 1}
train: {steps: 4000, tasks_per_step: 8, val_every: 1000, val_episodes: 200}
optimizer: {lr: 3e-3}
schedule: {name: cosine, warmup: 0.05}
