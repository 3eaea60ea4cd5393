# MTL's first stage: a plain classifier
method: prototypes
source: Sun et al. 2019, the PyTorch code in yaoyao-liu/meta-transfer-learning at 7f71fdd
departures:
  - The classifier is linear, where theirs has a hidden layer of 1,000 units.
  - The checkpoint is chosen by cosines to the class means, where they fit a linear head.
  - Neither training nor the test takes a central crop.
recipes:
  - dataset: mini_imagenet
    backbone: resnet25
    settings:
      dataset: {image_size: 80}
      train: {epochs: 110, batch_size: 128, val_every: 300, val_episodes: 600}
      optimizer: {name: sgd, lr: 0.1, nesterov: true, weight_decay: 5e-4}
      schedule: {name: step, every: 30, factor: 0.2}
      augment: {resized_crop: 0.08, flip: true}
