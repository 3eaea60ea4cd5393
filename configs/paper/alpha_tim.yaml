# Alpha-TIM, on TIM's networks
source: Veilleux et al. 2021, oveilleux/Realistic_Transductive_Few_Shot at 1ae7845
departures: ["The queries are balanced, as for every method. Their figures are for eval.sampler=dirichlet."]
settings:
  pretrain: tim_pretraining
  train: {steps: 0}
recipes:
  - {dataset: mini_imagenet, backbone: resnet18}
  - {dataset: mini_imagenet, backbone: wrn28_10}
  - {dataset: tiered_imagenet, backbone: resnet18}
  - {dataset: tiered_imagenet, backbone: wrn28_10}
  - {dataset: cub, backbone: resnet18}
