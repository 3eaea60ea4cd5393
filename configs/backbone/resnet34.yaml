# resnet18 with twice the blocks
defaults: [resnet18, _self_]
depths: [3, 4, 6, 3]
