# 100 ImageNet classes split 64/16/20 as by Ravi, 600 photographs of each, at 84 px
_target_: fewshot.data.datasets.mini_imagenet.MiniImageNet
image_size: 84
layout: auto              # or one of the layouts in docs/data.md, where a folder holds several
root: null                # null: <data_dir>/mini_imagenet
download: true
mirror: null              # the address of a folder that holds the files to download
allow_incomplete: false
