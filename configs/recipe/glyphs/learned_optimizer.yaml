# @package _global_
# A first run, in about a minute on two cores.
defaults:
  - /backbone: conv4
  - _self_

method: {inner_steps: 10, unroll: 5, units: 8}
episode: {train_shot: 4}
optimizer: {lr: 3e-3, rates: {first: 10, second: 10, output: 100}}
schedule: {name: cosine, warmup: 0.1}
