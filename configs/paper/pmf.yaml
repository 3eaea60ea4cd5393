# P>M>F, on DINO's ViT-S/16 (extra 'pretrained')
source: Hu et al. 2022, hushell/pmf_cvpr22 at 25bf65f
departures: ["The rate is the one that they state, which their code scales by the number of GPUs over 8."]
settings:
  pretrain: simpleshot      # only for a backbone that brings no weights
  backbone: {name: vit_small_patch16_224.dino, frozen: false}
  train: {steps: 200000, val_every: 2000}
  optimizer: {name: sgd, lr: 5e-5}
  schedule: {name: cosine, warmup: 0.05, floor: 0.02}
  augment: {resized_crop: 0.05, jitter: 0.4, flip: true}
recipes:
  # On these two benchmarks they leave out the fine-tuning, which is for a test in another domain.
  - dataset: mini_imagenet
    backbone: timm
    published: {5w1s: 93.1, 5w5s: 98.0}
    settings: &untuned
      method: {inner_steps: 0}
  - dataset: cifar_fs
    backbone: timm
    published: {5w1s: 81.1, 5w5s: 92.5}
    settings: *untuned
  - {dataset: cub, backbone: timm, adapted: true}
  - {dataset: folder, backbone: timm, adapted: true}
  - {dataset: manifest, backbone: timm, adapted: true}
  - dataset: omniglot
    backbone: timm
    adapted: true
    settings:
      augment: {resized_crop: 0, jitter: 0, flip: false}
