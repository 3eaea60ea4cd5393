# Matching Networks. The paper has no code and gives no optimiser, so the settings are those of reruns.
source: Vinyals et al. 2016
recipes:
  - dataset: mini_imagenet
    backbone: conv4
    source: Vinyals et al. 2016, as rerun in twitter-research/meta-learning-lstm at 0cffa24
    departures: ["Batch norm sees the support set and the queries as one batch in training, and theirs as two."]
    published: {5w1s: 43.40, 5w5s: 51.09}
    settings:
      method: {scale: 1, summed_cosines: true}
      backbone: {dropout: 0.1}
      train: {steps: 75000, val_every: 1000}
      optimizer: {lr: 1e-4}
  - dataset: cub
    backbone: conv4
    source: Vinyals et al. 2016, as rerun in wyharveychen/CloserLookFewShot at e03aca8
    departures:
      - The crops come from images at 84 px, and theirs from the full-size ones. The test takes no central crop.
      - A negative cosine stays as it is, where theirs becomes 0.
    published: {5w1s: 61.16, 5w5s: 72.86}
    settings:
      method: {scale: 100, fce: true, fce_steps: "${fewshot.by_shot:5,25}"}
      episode: {train_query: 16}
      train: {steps: "${fewshot.by_shot:60000,40000}"}
      augment: {resized_crop: 0.08, jitter: 0.4, flip: true}
  - dataset: omniglot
    backbone: conv4
    adapted: true
    episodes: [5w1s, 5w5s, 20w1s, 20w5s]
    departures: ["The episodes and the optimiser are ProtoNet's.", The cosines are scaled.]
    settings:
      episode: {train_way: 60, train_query: 5}
      train: {steps: 20000}
      schedule: {name: step, every: 2000, factor: 0.5}
