# 100 ImageNet classes split 64/16/20 as by Ravi, 600 photographs of each, at 84 px
_target_: fewshot.data.datasets.mini_imagenet.MiniImageNet
