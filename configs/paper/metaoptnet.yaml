# MetaOptNet with an SVM
source: Lee et al. 2019, kjunelee/MetaOptNet at 1960159
departures:
  - Their solver stops after 15 iterations or once it is close enough, and ours always takes the 15.
  - Validation is at the shot of the test, and theirs always at 5.
settings:
  episode: {train_shot: 15, train_query: 6}
  train: {steps: 60000, tasks_per_step: 8, val_every: 1000, val_episodes: 2000}
  optimizer: {name: sgd, lr: 0.1, nesterov: true, weight_decay: 5e-4}
  schedule: {name: milestones, milestones: [20000, 40000, 50000], factor: [0.06, 0.2, 0.2]}
  augment: {crop: 8, jitter: 0.4, flip: true}
recipes:
  - dataset: mini_imagenet
    backbone: resnet12
    one_model: true
    published: {5w1s: 62.64, 5w5s: 78.63}
    settings:
      method: {label_smoothing: 0.1}
      backbone: &resnet12 {pooling: flatten, dropout: 0.1, drop_block: 5, drop_block_rise: 40000}
  - {dataset: mini_imagenet, backbone: conv4, one_model: true, published: {5w1s: 52.87, 5w5s: 68.76}}
  - dataset: tiered_imagenet
    backbone: resnet12
    one_model: true
    published: {5w1s: 65.99, 5w5s: 81.56}
    settings: {backbone: *resnet12, episode: {train_shot: 10}}
  - dataset: tiered_imagenet
    backbone: conv4
    one_model: true
    published: {5w1s: 54.71, 5w5s: 71.79}
    settings: {episode: {train_shot: 10}}
  - dataset: cifar_fs
    backbone: resnet12
    one_model: true
    published: {5w1s: 72.0, 5w5s: 84.2}
    settings:
      backbone: &small {<<: *resnet12, drop_block: 2}
      episode: {train_shot: 5}
      augment: {crop: 4}
  - dataset: fc100
    backbone: resnet12
    one_model: true
    published: {5w1s: 41.1, 5w5s: 55.5}
    settings: {backbone: *small, augment: {crop: 4}}
