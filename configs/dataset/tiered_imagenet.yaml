# 608 ImageNet classes split 351/97/160 as by Ren et al., at 84 px
_target_: fewshot.data.datasets.tiered_imagenet.TieredImageNet
recipes: mini_imagenet
