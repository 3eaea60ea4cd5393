# The wide residual network WRN-28-10, 640 features; wants a GPU
_target_: fewshot.backbones.wide_resnet.WideResNet
