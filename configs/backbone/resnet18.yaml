# The standard ResNet-18, 512 features; wants a GPU
_target_: fewshot.backbones.resnet.ResNet
