# FEAT
source: Ye et al. 2020, Sha-Lab/FEAT at 47bdc7c
settings:
  pretrain: feat_pretraining
  method: {attention_dropout: 0.1, start: random}
  train: {steps: 20000, val_every: 100, val_episodes: 600}
  optimizer: {lr: 1e-4, rates: {projections: 10, output: 10, norm: 10}}
  schedule: {name: step, every: 2000, factor: 0.5}
recipes:
  - dataset: mini_imagenet
    backbone: conv4
    published: {5w1s: 55.15, 5w5s: 71.61}
    settings:
      backbone: {pooling: max}
      method:
        temperature: "${fewshot.by_shot:64,32}"
        contrast_temperature: "${fewshot.by_shot:16,64}"
        contrast: "${fewshot.by_shot:1,0.1}"
  - dataset: mini_imagenet
    backbone: resnet12
    published: {5w1s: 66.78, 5w5s: 82.05}
    settings:
      backbone: &resnet12 {dropout: 0.1, drop_block_rise: 40000}
      method: {contrast_temperature: "${fewshot.by_shot:64,32}", contrast: "${fewshot.by_shot:0.01,0.1}"}
      optimizer: &sgd {name: sgd, lr: 2e-4, nesterov: true, weight_decay: 5e-4}
      schedule: {every: 4000}
    departures: [&rise "DropBlock keeps its full rate, where theirs rises from 0 again."]
  - dataset: tiered_imagenet
    backbone: resnet12
    published: {5w1s: 70.80, 5w5s: 84.79}
    departures: [*rise]
    settings:
      backbone: *resnet12
      method: {temperature: "${fewshot.by_shot:64,32}", contrast_temperature: 64, contrast: 0.1}
      optimizer: *sgd
      schedule: {every: "${fewshot.by_shot:2000,4000}"}
  - dataset: cub
    backbone: conv4
    departures: [The classes are split as by Chen et al. 2019.]
    settings:
      dataset: {crop: true}
      backbone: {pooling: max}
      method: {contrast: 0.1}
