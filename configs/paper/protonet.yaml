# Prototypical Networks
source: Snell, Swersky and Zemel 2017, jakesnell/prototypical-networks at c9bb4d2
recipes:
  - dataset: omniglot
    backbone: conv4
    episodes: [5w1s, 5w5s, 20w1s, 20w5s]
    departures:
      - The images are grey, and theirs black and white.
      - A fixed length takes the place of their early stopping.
    published: {5w1s: 98.8, 5w5s: 99.7, 20w1s: 96.0, 20w5s: 98.9}
    settings:
      dataset: {split: "${fewshot.if_validated:vinyals,trainval}"}
      episode: {train_way: 60, train_query: 5}
      train: {steps: 20000, val_every: 0}
      schedule: &halved {name: step, every: 2000, factor: 0.5}
  - &conv4
    dataset: mini_imagenet
    backbone: conv4
    departures: [A fixed length takes the place of their early stopping.]
    published: {5w1s: 49.42, 5w5s: 68.20}
    settings:
      episode: {train_way: "${fewshot.by_shot:30,20}"}
      train: {steps: 20000}
      schedule: *halved
  - <<: *conv4
    dataset: cifar_fs
    source: Snell, Swersky and Zemel 2017, as rerun by Bertinetto et al. 2019
    departures: ["The rerun's settings are not in its code, so these are Snell's for Mini-ImageNet."]
    published: {5w1s: 55.5, 5w5s: 72.0}
  - dataset: cub
    backbone: conv4
    source: Snell, Swersky and Zemel 2017, as rerun in wyharveychen/CloserLookFewShot at e03aca8
    departures: ["The crops come from images at 84 px, and theirs from the full-size ones. The test takes no central crop."]
    published: {5w1s: 51.31, 5w5s: 70.77}
    settings:
      episode: {train_query: 16}
      train: {steps: "${fewshot.by_shot:60000,40000}"}
      augment: {resized_crop: 0.08, jitter: 0.4, flip: true}

  # The rerun of Lee et al. 2019
  - &lee
    dataset: mini_imagenet
    backbone: resnet12
    source: Snell, Swersky and Zemel 2017, as rerun in kjunelee/MetaOptNet at 1960159
    departures: ["Validation is at the shot of the test, and theirs always at 5."]
    published: {5w1s: 59.25, 5w5s: 75.60}
    settings: &lee_settings
      method: {learned_scale: true, label_smoothing: 0.125}   # their 0.1 goes to the wrong classes alone
      backbone: {pooling: flatten, dropout: 0.1, drop_block: 5, drop_block_rise: 40000}
      episode: {train_query: 6}
      train: {steps: 60000, tasks_per_step: 8, val_every: 1000, val_episodes: 2000}
      optimizer: {name: sgd, lr: 0.1, nesterov: true, weight_decay: 5e-4}
      schedule: {name: milestones, milestones: [20000, 40000, 50000], factor: [0.06, 0.2, 0.2]}
      augment: {crop: 8, jitter: 0.4, flip: true}
  - <<: *lee
    dataset: tiered_imagenet
    backbone: conv4
    published: {5w1s: 54.28, 5w5s: 71.42}
    settings: {<<: *lee_settings, method: {learned_scale: true}, backbone: {}}
  - <<: *lee
    dataset: tiered_imagenet
    published: {5w1s: 61.74, 5w5s: 80.00}
    settings: {<<: *lee_settings, method: {learned_scale: true}}
  - &lee_on_cifar
    <<: *lee
    dataset: cifar_fs
    published: {5w1s: 72.2, 5w5s: 83.5}
    settings:
      <<: *lee_settings
      method: {learned_scale: true}
      backbone: {pooling: flatten, dropout: 0.1, drop_block: 2, drop_block_rise: 40000}
      augment: {crop: 4, jitter: 0.4, flip: true}
  - <<: *conv4
    dataset: fc100
    source: Snell, Swersky and Zemel 2017
    adapted: true
    published: {}
  - {<<: *lee_on_cifar, dataset: fc100, published: {5w1s: 37.5, 5w5s: 52.5}}
