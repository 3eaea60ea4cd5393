# CUB-200-2011: 200 species of birds, about 60 photographs of each, at 84 px
_target_: fewshot.data.datasets.fine_grained.CUB
recipes: {of: cifar_fs, papers: mini_imagenet}
