# Meta DeepBDC
source: Xie et al. 2022, Fei-Long121/DeepBDC at adfab39
departures:
  - The resized crop is cut from the resized image, where theirs is cut from the original, and the test takes no central crop.
settings:
  pretrain: deepbdc_pretraining
  method: {similarity: "${fewshot.by_shot:product,distance}"}
  episode: {train_query: 16}
  train: {val_episodes: 600}
  optimizer: {name: sgd, nesterov: true, weight_decay: 5e-4}
  schedule: {name: milestones, factor: 0.1}
  augment: {resized_crop: 0.08, jitter: 0.4, flip: true}
recipes:
  - dataset: mini_imagenet
    backbone: resnet12
    published: {5w1s: 67.34, 5w5s: 84.46}
    settings:
      backbone: {last_pool: false}
      train: {steps: "${fewshot.by_shot:100000,60000}", val_every: "${fewshot.by_shot:1000,600}"}
      optimizer: {lr: 1e-4}
      schedule: {milestones: ["${fewshot.by_shot:40000,24000}", "${fewshot.by_shot:80000,48000}"]}
  - dataset: tiered_imagenet
    backbone: resnet12
    published: {5w1s: 72.34, 5w5s: 87.31}
    settings:
      backbone: {last_pool: false}
      method: {size: 256}
      train: {steps: 100000, val_every: 1000, val_episodes: 1000}
      optimizer: {lr: 5e-5}
      schedule: {milestones: [70000]}
  - dataset: cub
    backbone: resnet18
    published: {5w1s: 83.55, 5w5s: 93.82}
    settings:
      dataset: {image_size: 224}
      backbone: {stem: imagenet, last_stride: 1}
      method: {size: 256}
      train: {steps: 36000, val_every: 600}
      optimizer: {lr: 1e-3}
      schedule: {milestones: [24000]}
