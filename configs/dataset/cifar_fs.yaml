# CIFAR-100's classes split 64/16/20, 600 photographs of each, at 32 px
_target_: fewshot.data.datasets.cifar_fs.CifarFS
recipes: mini_imagenet
image_size: 32
root: null                # null: <data_dir>/cifar_fs
download: true
mirror: null              # the address of a folder that holds the files to download
allow_incomplete: false
