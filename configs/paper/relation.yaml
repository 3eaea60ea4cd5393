# Relation Network
source: Sung et al. 2018, floodsung/LearningToCompare_FSL at b74e636
departures: [The encoder's filters start as torch's do.]
settings:
  # At one shot the mean is their sum, and it also serves a test at other shots.
  method: {transductive: true, class_map: "${fewshot.by_shot:mean,sum}", small_start: true}
  train: {val_every: 5000}
  optimizer: {lr: 1e-3, clip_norm: 0.5, clip_each_part: true}
  schedule: {name: step, every: 100000, factor: 0.5}
  preprocessing: {mean: [0.92206], std: [0.08426]}    # Omniglot's, which they keep for photographs
recipes:
  - dataset: mini_imagenet
    backbone: conv4_relation
    departures: [A test episode has one of the five or three batches of queries that theirs have.]
    published: {5w1s: 50.44, 5w5s: 65.32}
    settings: &photographs
      episode: {query: "${fewshot.by_shot:3,5}", train_query: "${fewshot.by_shot:15,10}"}
      train: {steps: 500000, val_episodes: 2000}
      eval: {episodes: "${fewshot.by_shot:10000,2000}"}
  - dataset: omniglot
    backbone: conv4_relation
    episodes: [5w1s, 5w5s, 20w1s, 20w5s]
    departures:
      - The 1,200 training characters are Vinyals's, where theirs are drawn at random.
      - Each class of an episode has its own quarter turn, where they turn the whole episode.
      - The last step is kept, where they keep the best on the test characters.
    published: {5w1s: 99.6, 5w5s: 99.8, 20w1s: 97.6, 20w5s: 99.1}
    settings:
      dataset: {split: trainval}
      episode:
        query: "${fewshot.by_shot:1,5}"
        train_query: "${fewshot.by_way:${fewshot.by_shot:19,15},${fewshot.by_shot:10,5}}"
      train: {steps: 1000000}
      eval: {episodes: "${fewshot.by_shot:10000,2000}"}
  - dataset: cifar_fs
    backbone: conv4_relation
    adapted: true
    departures: [The figures are those of Bertinetto et al. 2019. The settings are those for Mini-ImageNet.]
    settings: *photographs
