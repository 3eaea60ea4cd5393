# Large-margin few-shot learning, which adds a loss to ProtoNet's
source: Wang et al. 2018, with ProtoNet's settings
adapted: true
settings:
  train: {steps: 20000}
  schedule: {name: step, every: 2000, factor: 0.5}
recipes:
  - dataset: omniglot
    backbone: conv4
    settings:
      episode: {train_way: 60, train_query: 5}
  - dataset: mini_imagenet
    backbone: conv4
    settings:
      episode: {train_way: "${fewshot.by_shot:30,20}"}
