# Your own images, listed in a CSV: dataset.root=FILE
_target_: fewshot.data.datasets.own.manifest.Manifest
recipes: {papers: mini_imagenet}
root: null
image_dir: null           # where relative paths start; null: the CSV's folder
path_column: path
label_column: label
split_column: split       # optional

# The rest are as in folder.yaml.
image_size: null
grey: false
pixel_mean: 0.5
pixel_std: 0.25
rotations: false
min_images: 1
resplit: false
test_classes: null
val_classes: null
split_seed: 0
