# 608 ImageNet classes split 351/97/160 as by Ren et al., at 84 px
_target_: fewshot.data.datasets.tiered_imagenet.TieredImageNet
recipes: mini_imagenet
image_size: 84
root: null                # null: <data_dir>/tiered_imagenet
allow_incomplete: false
