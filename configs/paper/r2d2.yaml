# R2D2. A training episode has 240 images, or 600 on Omniglot, and from 1 to 9 shots.
source: Bertinetto et al. 2019, bertinetto/r2d2 at fc0c13e
settings:
  method: {penalty: 50, learned_penalty: false, linear_scale: true}
recipes:
  - &wide
    dataset: mini_imagenet
    backbone: conv4_joined_wide
    departures: ["Training ends after 30,000 episodes, at a rate of 3e-7. Theirs goes on until 20,000 bring no gain."]
    published: {5w1s: 51.8, 5w5s: 68.4}
    settings: &settings
      method: {scale: 1e-4, random_shots: true}
      episode: {train_way: 16, train_shot: 9, train_query: 6}
      train: {steps: 30000}
      optimizer: {lr: 5e-3}
      schedule: {name: step, every: 2000, factor: 0.5}
  - {<<: *wide, backbone: conv4_joined, published: {5w1s: 49.5, 5w5s: 65.4}}
  - &on_cifar
    <<: *wide
    dataset: cifar_fs
    published: {5w1s: 65.3, 5w5s: 79.4}
    settings:
      <<: *settings
      method: {scale: 10, random_shots: true}
      backbone: {dropout: 0.4}
      episode: {train_way: 20, train_shot: 9, train_query: 3}
  - {<<: *on_cifar, backbone: conv4_joined, published: {}}
  - &on_omniglot
    <<: *wide
    dataset: omniglot
    episodes: [5w1s, 5w5s, 20w1s, 20w5s]
    published: {}
    settings:
      <<: *settings
      method: {scale: 10, random_shots: true}
      backbone: {dropout: 0}
      episode: {train_way: 60, train_shot: 9, train_query: 1}
  - {<<: *on_omniglot, backbone: conv4_joined}

  # The rerun of Lee et al. 2019, whose solver gives twice the usual weights
  - &lee
    dataset: mini_imagenet
    backbone: resnet12
    source: Bertinetto et al. 2019, as rerun in kjunelee/MetaOptNet at 1960159
    departures: ["The regression has a bias, and theirs none.", "Validation is at the shot of the test, and theirs always at 5."]
    one_model: true
    published: {5w1s: 61.41, 5w5s: 77.88}
    settings: &lee_settings
      method: {scale: 2, penalty_per_example: false, label_smoothing: 0.125}   # their 0.1 goes to the wrong classes alone
      backbone: {pooling: flatten, dropout: 0.1, drop_block: 5, drop_block_rise: 40000}
      episode: {train_shot: 15, train_query: 6}
      train: {steps: 60000, tasks_per_step: 8, val_every: 1000, val_episodes: 2000}
      optimizer: {name: sgd, lr: 0.1, nesterov: true, weight_decay: 5e-4}
      schedule: {name: milestones, milestones: [20000, 40000, 50000], factor: [0.06, 0.2, 0.2]}
      augment: {crop: 8, jitter: 0.4, flip: true}
  - <<: *lee
    dataset: cifar_fs
    published: {5w1s: 72.6, 5w5s: 84.3}
    settings: &lee_on_cifar
      <<: *lee_settings
      method: &unsmoothed {scale: 2, penalty_per_example: false}
      backbone: {pooling: flatten, dropout: 0.1, drop_block: 2, drop_block_rise: 40000}
      episode: {train_shot: 5, train_query: 6}
      augment: {crop: 4, jitter: 0.4, flip: true}
  - <<: *lee
    dataset: fc100
    published: {5w1s: 40.5, 5w5s: 55.3}
    settings: {<<: *lee_on_cifar, episode: {train_shot: 15, train_query: 6}}
  - <<: *lee
    dataset: tiered_imagenet
    published: {5w1s: 65.36, 5w5s: 81.34}
    settings: {<<: *lee_settings, method: *unsmoothed, episode: {train_shot: 10, train_query: 6}}
