# resnet18 with one block in each stage
defaults: [resnet18, _self_]
depths: [1, 1, 1, 1]
