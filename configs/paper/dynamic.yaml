# Dynamic few-shot learning without forgetting
source: Gidaris and Komodakis 2018, gidariss/FewShotWithoutForgetting at 0efdc78
adapted: true
departures:
  - The backbone keeps its last ReLU.
  - A step's eight tasks are made from one batch of 256 images, which are not augmented.
  - The base classes are tested on 30 images of each that training never sees, where they have 300 further ones.
recipes:
  - dataset: mini_imagenet
    backbone: conv4
    settings:
      pretrain: dynamic_pretraining
      train: {steps: 60000, batch_size: 256, val_every: 1000, held_out: 30}
      # Ours learns the scales' logarithms, on which a step has 100 times the effect.
      optimizer: {name: sgd, lr: 0.1, nesterov: true, weight_decay: 5e-4, rates: {log_scales: 0.01}}
      schedule: {name: milestones, milestones: [20000, 40000, 50000], factor: [0.06, 0.2, 0.2]}
      eval: {protocol: joint}
