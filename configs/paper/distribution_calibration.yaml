# Distribution Calibration
source: Yang et al. 2021, ShuoYang-1998/Few_Shot_Distribution_Calibration at 5aab53e
adapted: true
departures: ["They take S2M2's own network, which is trained in two stages. Ours is trained in one."]
settings:
  pretrain: s2m2_pretraining
  train: {steps: 0}
recipes:
  - dataset: mini_imagenet
    backbone: wrn28_10
    settings:
      method: {power_of_base: false}
      dataset: {image_size: 80}
      backbone: {dropout: 0.5}
  - &characters
    dataset: omniglot
    backbone: conv4
    departures: ["The first stage is SimpleShot's, as a turned character is another class."]
    settings: {pretrain: simpleshot}
  - {<<: *characters, backbone: resnet12}
