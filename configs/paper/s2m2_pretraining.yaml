# The first stage of PT-MAP and Distribution Calibration: S2M2, with manifold mixup and a loss on rotations
method: prototypes
source: Mangla et al. 2020, nupurkmr9/S2M2_fewshot at 50b1c1b
adapted: true
departures:
  - Both losses act from the start, in batches of 64. They train on rotations alone first, and add the mixup afterwards.
  - The checkpoint is chosen by cosines to the class means, where they fit a cosine head.
  - The resized crop is cut from the resized image, where theirs is cut from the original, and the test takes no central crop.
settings:
  method: {classifier: cosine_with_length, scale: 2, mixup: 2, manifold: true, rotation: true}
  train: {epochs: 500, batch_size: 64, val_every: 1200}
  augment: {resized_crop: 0.08, jitter: 0.4, flip: true}
recipes:
  - dataset: mini_imagenet
    backbone: wrn28_10
    settings: &photographs
      dataset: {image_size: 80}
      backbone: {dropout: 0.5}
  - dataset: tiered_imagenet
    backbone: wrn28_10
    settings:
      <<: *photographs
      method: {scale: 10}
      train: {epochs: 100, val_every: 7000}
  - dataset: cub
    backbone: wrn28_10
    settings:
      <<: *photographs
      train: {epochs: 300, val_every: 200}
