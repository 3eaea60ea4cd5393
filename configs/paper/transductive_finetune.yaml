# Transductive fine-tuning, with its own pretraining
source: Dhillon et al. 2020, amazon-science/few-shot-baseline at bfd77dd
adapted: true
departures:
  - The fine-tuning takes the images as they are, with running statistics. Theirs augments them, with batch statistics.
  - In pretraining, the rate falls along one cosine and the last step is kept. They have two cycles, and keep the best.
  - The jitter also changes the saturation, and the weight decay is not decoupled.
recipes:
  - dataset: mini_imagenet
    backbone: wrn28_10
    settings:
      method: {scale: 1, on_logits: true, tune_backbone: true, inner_lr: 5e-5, label_smoothing: 0.1, mixup: 0.25}
      train: {epochs: 120, batch_size: 256, val_every: 0}
      optimizer: {name: sgd, lr: 0.1, nesterov: true, weight_decay: 1e-4, decay_vectors: false}
      schedule: {name: cosine}
      augment: {crop: 4, jitter: 0.4, flip: true}
  # A frozen backbone has no classifier and cannot be tuned, so the method keeps its own options.
  - {dataset: mini_imagenet, backbone: dinov2, departures: &frozen [Only the new classifier is tuned.]}
  - {dataset: mini_imagenet, backbone: image_text, departures: *frozen}
  - {dataset: mini_imagenet, backbone: timm, departures: *frozen}
