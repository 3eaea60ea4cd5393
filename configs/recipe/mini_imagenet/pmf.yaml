# @package _global_
# Our own, for a CPU: DINOv2's last block is meta-trained briefly, and tuned on each test episode.
defaults:
  - /backbone: dinov2
  - _self_

backbone: {trained_blocks: 1}
method: {inner_steps: 10}
episode: {train_query: 3}
train: {steps: 200, val_every: 0}
optimizer: {name: sgd, lr: 5e-5}
schedule: {name: cosine, warmup: 0.05}
eval: {episodes: 50}
