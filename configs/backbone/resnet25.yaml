# The network of MTL's PyTorch code: three stages of four blocks, 640 features; wants a GPU
defaults: [resnet18, _self_]
depths: [0, 4, 4, 4]
width: 80
