# Prototypical Networks
source: Snell, Swersky and Zemel 2017
settings:
  train: {steps: 20000}
  schedule: {name: step, every: 2000, factor: 0.5}
recipes:
  - dataset: omniglot
    backbone: conv4
    episodes: [5w1s, 5w5s, 20w1s, 20w5s]
    departures: [The images are grey., A fixed length takes the place of their early stopping.]
    published: {5w1s: 98.8, 5w5s: 99.7, 20w1s: 96.0, 20w5s: 98.9}
    settings:
      dataset: {split: trainval}
      episode: {train_way: 60, train_query: 5}
  - dataset: mini_imagenet
    backbone: conv4
    published: {5w1s: 49.42, 5w5s: 68.20}
    settings:
      episode: {train_way: "${fewshot.by_shot:30,20}"}
