# The standard ResNet-18, 512 features; wants a GPU
_target_: fewshot.backbones.resnet.ResNet
depths: [2, 2, 2, 2]      # the blocks of each stage
width: 64                 # of the first stage; each later one doubles it
stem: small               # small, for up to 84 px, or imagenet, which shrinks the image four times
last_stride: 2            # 1: the last stage keeps the size of its map
