# Reptile, in its transductive form. The outer update is in method/reptile.yaml.
source: Nichol, Achiam and Schulman 2018, openai/supervised-reptile at 8f2b71c
departures:
  - A step's tasks start from the same moments of the inner Adam, where theirs pass them on one to the next.
  - Batch norm's epsilon is 1e-5, and theirs 1e-3.
one_model: true
settings:
  method: {test_inner_steps: 50, head_start: xavier}
  backbone: {xavier: true}
  episode: {query: 1}
  train: {tasks_per_step: 5, val_every: 10000}
  eval: {episodes: 10000, checkpoint: last}
recipes:
  - dataset: omniglot
    backbone: conv4_strided_flat
    episodes: [5w1s, 5w5s, 20w1s, 20w5s]
    departures:
      - The images are grey, and theirs black and white.
      - The split is Vinyals's, by alphabet, and the test classes are rotated too. They shuffle the characters.
    published: {5w1s: 97.68, 5w5s: 99.48, 20w1s: 89.43, 20w5s: 97.12}
    settings:
      dataset: {split: trainval}
      preprocessing: {mean: [0], std: [1]}   # the paper is 1, and the ink 0
      method:
        inner_lr: "${fewshot.by_way:1e-3,5e-4}"
        inner_steps: "${fewshot.by_way:5,10}"
        inner_batch: "${fewshot.by_way:10,20}"
        test_inner_batch: "${fewshot.by_way:5,10}"
      episode: {train_shot: 10}
      train: {steps: "${fewshot.by_way:100000,200000}"}
  - dataset: mini_imagenet
    backbone: conv4_32
    published: {5w1s: 49.97, 5w5s: 65.99}
    settings:
      # At 1 shot a test batch is the whole support set of 5, as theirs is.
      method: {inner_lr: 1e-3, inner_steps: 8, inner_batch: 10, test_inner_batch: 15}
      backbone: {round_up: true}
      episode: {train_shot: 15}
      train: {steps: 100000}
