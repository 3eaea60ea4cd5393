# CIFAR-100's classes split 64/16/20, 600 photographs of each, at 32 px
_target_: fewshot.data.datasets.cifar_fs.CifarFS
recipes: mini_imagenet
