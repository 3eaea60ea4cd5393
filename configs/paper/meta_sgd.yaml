# Meta-SGD. The paper has no code, so these are MAML's settings with one inner step.
source: Li et al. 2017, with the settings of cbfinn/maml at a7f45f1
adapted: true
settings:
  method: {inner_steps: 1}
  train: {steps: 60000, val_every: 2000}
  eval: {shots: ["${episode.shot}"]}
recipes:
  - dataset: mini_imagenet
    backbone: conv4_32
    settings:
      method: {inner_lr: 0.05}
      train: {tasks_per_step: 4}
  - dataset: omniglot
    backbone: conv4
    episodes: [5w1s, 5w5s, 20w1s, 20w5s]
    settings:
      method: {inner_lr: 0.5}
      episode: {train_query: 5}
      train: {tasks_per_step: "${fewshot.by_way:32,16}"}
