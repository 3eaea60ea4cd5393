# CUB-200-2011: 200 species of birds, about 60 photographs of each, at 84 px
_target_: fewshot.data.datasets.fine_grained.CUB
recipes: {of: cifar_fs, papers: mini_imagenet}
image_size: 84
split: chen               # chen (100/50/50), or meta_dataset (140/30/30)
crop: false               # to the bird's bounding box
root: null                # null: <data_dir>/cub
download: true
mirror: null              # the address of a folder that holds the files to download
allow_incomplete: false
