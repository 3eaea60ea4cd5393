# CIFAR-100's classes split 60/20/20 by superclass, which is harder than cifar_fs
_target_: fewshot.data.datasets.cifar_fs.FC100
recipes: cifar_fs
