# The dynamic classifier's first stage: a cosine classifier
method: prototypes
source: Gidaris and Komodakis 2018, gidariss/FewShotWithoutForgetting at 0efdc78
adapted: true
departures:
  - The backbone keeps its last ReLU.
  - The scale of the cosines stays at 10, where theirs is learned.
  - The padded crop repeats the border, where theirs is black.
recipes:
  - dataset: mini_imagenet
    backbone: conv4
    settings:
      method: {classifier: cosine}
      train: {steps: 60000, batch_size: 256, val_every: 1000, held_out: 30}
      optimizer: {name: sgd, lr: 0.1, nesterov: true, weight_decay: 5e-4}
      schedule: {name: milestones, milestones: [20000, 40000, 50000], factor: [0.06, 0.2, 0.2]}
      augment: {crop: 8, flip: true}
