# Almost No Inner Loop. The paper has no code of its own, so these are MAML's settings, on a mean loss.
source: Raghu et al. 2020, with the settings of cbfinn/maml at a7f45f1
adapted: true
departures: ["Batch norm uses its running statistics at test, where MAML's uses those of the queries."]
settings:
  method: {inner_steps: 5}
  backbone: {xavier: true}
  train: {steps: 60000, val_every: 2000}
recipes:
  - dataset: mini_imagenet
    backbone: conv4_32
    settings:
      method: {inner_lr: 0.05, test_inner_steps: "${fewshot.max:10,${method.inner_steps}}", head_start: xavier}
      train: {tasks_per_step: 4}
  - dataset: omniglot
    backbone: conv4_strided
    episodes: [20w1s, 20w5s]
    settings:
      method: {inner_lr: "${fewshot.by_way:0.5,2.0}", head_start: normal}   # MAML's 0.1 on a sum
      episode: {train_query: "${episode.shot}"}
      train: {tasks_per_step: 16}
