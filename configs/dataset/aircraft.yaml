# FGVC-Aircraft: 100 variants split 70/15/15 as in Meta-Dataset, 100 photographs of each, at 84 px
_target_: fewshot.data.datasets.fine_grained.Aircraft
recipes: {of: cifar_fs, papers: cub}
