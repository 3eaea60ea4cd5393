# P>M>F, on DINO's ViT-S/16 (extra 'pretrained')
source: Hu et al. 2022, hushell/pmf_cvpr22 at 25bf65f
departures:
  - The test fine-tunes. They do that only in another domain, so their figures here are for method.inner_steps=0.
  - The rate is the one that they state, which their code multiplies by the number of GPUs over 8.
settings:
  pretrain: simpleshot      # only for a backbone that brings no weights
  backbone: {name: vit_small_patch16_224.dino}
  train: {steps: 200000, val_every: 2000, val_episodes: 120}
  optimizer: {name: sgd, lr: 5e-5}
  schedule: {name: cosine, warmup: 0.05, floor: 0.02}
  augment: {resized_crop: 0.05, jitter: 0.4, flip: true}
recipes:
  - {dataset: mini_imagenet, backbone: timm}
  - {dataset: cifar_fs, backbone: timm}
