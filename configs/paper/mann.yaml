# MANN. The paper has no code. Its LSTM and memory are in method/mann.yaml.
source: Santoro et al. 2016
adapted: true
settings:
  episode: {train_shot: 10}
recipes:
  - dataset: omniglot
    backbone: pixels
    departures: ["The optimiser is Adam, as in tristandeleu/ntm-one-shot.", The cosines of a read are scaled.]
    settings:
      dataset: {image_size: 20}
      train: {steps: 100000, tasks_per_step: 16, val_every: 5000}
      augment: {affine: 0.1}
  - dataset: omniglot
    backbone: conv4
    departures: &convolutions [A second loss trains the features in the first half of training.]
    settings: &settings
      method: {warm_up: 0.5}
      train: {steps: 30000, tasks_per_step: 4, val_every: 2000}
      schedule: {name: cosine, warmup: 0.05}
      augment: {affine: 0.1}
  - dataset: mini_imagenet
    backbone: conv4
    departures: *convolutions
    settings: {<<: *settings, augment: {crop: 8, flip: true, jitter: 0.4}}
