# The triplet loss, whose paper is about faces and has no episodes
source: Schroff, Kalenichenko and Philbin 2015, with ProtoNet's settings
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
