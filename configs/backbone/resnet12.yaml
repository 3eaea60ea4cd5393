# Four residual blocks, 640 features; wants a GPU
_target_: fewshot.backbones.resnet12.ResNet12
