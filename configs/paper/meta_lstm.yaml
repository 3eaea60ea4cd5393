# The meta-learner LSTM
source: Ravi and Larochelle 2017, twitter-research/meta-learning-lstm at 0cffa24
departures:
  - The queries are normalised by the support set's statistics under the final weights, in training too. Theirs are a running mean over the inner steps.
  - The gates' biases start at fixed values, in the middle of their ranges.
settings:
  train: {steps: "${fewshot.by_shot:75000,50000}", val_every: 1000, val_episodes: 200}
  optimizer: {clip_norm: 0.25}
  eval: {shots: ["${episode.shot}"]}
recipes:
  - dataset: mini_imagenet
    backbone: conv4_32
    published: {5w1s: 43.44, 5w5s: 60.60}
    settings:
      method: {inner_steps: "${fewshot.by_shot:12,8}", inner_lr: 0.011, divided_gradient: true}
  - dataset: omniglot
    backbone: conv4_relation_32
    adapted: true
    departures: ["The maps stay 5x5, which steadies the statistics of a 1-shot support set, and the first steps are larger."]
    settings:
      method: {inner_steps: "${fewshot.by_shot:12,8}", inner_lr: 0.1}
