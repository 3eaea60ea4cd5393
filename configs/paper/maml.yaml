# Model-Agnostic Meta-Learning
# The authors sum the loss over an episode's examples and divide it by the shot. Our rates and limits are theirs on a mean.
source: Finn, Abbeel and Levine 2017, cbfinn/maml at a7f45f1
departures: ["Batch norm, where there is one, has an epsilon of 1e-5, and theirs 1e-3."]
settings:
  method: {norm_scales: false}
  episode: {query: "${episode.shot}"}
  train: {steps: 60000, val_every: 2000, val_episodes: "${fewshot.by_shot:2000,400}"}
  eval: {shots: ["${episode.shot}"], episodes: "${fewshot.by_shot:10000,2000}"}
recipes:
  - dataset: omniglot
    backbone: conv4_strided
    episodes: [5w1s, 5w5s, 20w1s, 20w5s]
    departures:
      - The images are grey, and theirs black and white.
      - The split is Vinyals's, by alphabet. They shuffle the characters, so that they train on the test alphabets too.
    published: {5w1s: 98.7, 5w5s: 99.9, 20w1s: 95.8, 20w5s: 98.9}
    settings:
      backbone: {xavier: true}
      method:
        inner_lr: 2.0     # their 0.4 at 5 ways, and their 0.1 at 20
        inner_steps: "${fewshot.by_way:1,5}"
        test_inner_steps: "${fewshot.max:3,${method.inner_steps}}"
        head_start: normal
      train: {tasks_per_step: "${fewshot.by_way:32,16}"}
  - &photographs
    dataset: mini_imagenet
    backbone: conv4_32
    published: {5w1s: 48.70, 5w5s: 63.11}
    settings:
      backbone: {xavier: true}
      method:
        inner_lr: 0.05    # their 0.01
        inner_steps: 5
        test_inner_steps: "${fewshot.max:10,${method.inner_steps}}"
        head_start: xavier
      episode: {train_query: 15}
      train: {tasks_per_step: 4}   # as their code; the paper has 2 at 5 shots
      optimizer: {clip_value: "${fewshot.by_shot:0.1333,0.6667}"}   # their 10
  - <<: *photographs
    dataset: cifar_fs
    source: Finn, Abbeel and Levine 2017, as rerun by Bertinetto et al. 2019
    departures: ["The rerun's settings are not in its code, so these are Finn's for Mini-ImageNet."]
    published: {5w1s: 58.9, 5w5s: 71.5}
  - dataset: sinusoid
    backbone: mlp
    episodes: [1w5s, 1w10s, 1w20s]
    departures:
      - The waves are a fixed pool, where they draw new ones.
      - The weights start as torch's do, and theirs with a deviation of 0.01.
    settings:
      method: {inner_lr: 0.01, inner_steps: 1, test_inner_steps: 10}
      episode: {way: 1, shot: 10}
      train: {steps: 70000, tasks_per_step: 25}
