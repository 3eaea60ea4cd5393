# MAML++
source: Antoniou, Edwards and Storkey 2019, AntreasAntoniou/HowToTrainYourMAMLPytorch at 8696470
departures:
  - One checkpoint is tested, and the published figures are of an ensemble of the best.
  - The ReLU is plain, where theirs has a slope of 0.01 below zero.
settings:
  method: {inner_steps: 5, inner_lr: 0.1, step_norms: true, head_start: xavier}
  backbone: {xavier: true}
  train: {steps: 50000, val_every: 500, val_episodes: 600}
  eval: {shots: ["${episode.shot}"]}
recipes:
  - dataset: mini_imagenet
    backbone: conv4_48
    published: {5w1s: 52.15, 5w5s: 68.32}
    settings:
      method: {step_losses_fade: 0.15}
      train: {tasks_per_step: 2}
      optimizer: {clip_value: 10}
  - dataset: omniglot
    backbone: conv4
    episodes: [5w1s, 5w5s, 20w1s, 20w5s]
    departures: ["The split is Vinyals's, by alphabet. They shuffle the characters."]
    published: {5w1s: 99.47, 5w5s: 99.93}
    settings:
      method: {step_losses_fade: 0.1}
      episode: {query: 1}
      train: {tasks_per_step: 8}
      schedule: {name: cosine, floor: 0.01}
      eval: {episodes: 10000}
