# @package _global_
# Our own, for a CPU: DINOv2 is meta-trained briefly, and tuned on each test episode.
defaults:
  - /backbone: dinov2
  - _self_

method: {inner_steps: 10}
episode: {train_query: 3}
train: {steps: 200, val_every: 0}
optimizer: {name: sgd, lr: 5e-5}
schedule: {name: cosine, warmup: 0.05}
eval: {episodes: 50}
