# Siamese networks on Conv-4, as in the rerun by Vinyals et al. 2016, which gives no settings
source: Koch, Zemel and Salakhutdinov 2015, with ProtoNet's settings
adapted: true
settings:
  train: {steps: 20000}
  schedule: {name: step, every: 2000, factor: 0.5}
recipes:
  - dataset: omniglot
    backbone: conv4
    episodes: [5w1s, 5w5s, 20w1s, 20w5s]
    settings:
      episode: {train_way: 60, train_query: 5}
  - dataset: mini_imagenet
    backbone: conv4
    settings:
      episode: {train_way: "${fewshot.by_shot:30,20}"}
