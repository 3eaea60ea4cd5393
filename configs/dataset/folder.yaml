# Your own images, a folder for each class: dataset.root=DIR
_target_: fewshot.data.datasets.own.folder.Folder
recipes: {papers: mini_imagenet}
root: null
class_depth: 1            # 2 where classes are grouped, as in Greek/alpha/

image_size: null          # null: a pretrained backbone's own size, else 84
grey: false
pixel_mean: 0.5           # inputs are (pixel - mean) / std, for pixels from 0 to 1
pixel_std: 0.25
rotations: false          # each quarter turn of a class is a class of its own

min_images: 1             # leave out the classes with fewer
resplit: false            # pool the splits that the data brings, and split by class
test_classes: null        # where the split is drawn; null: 20%, at least 5
val_classes: null         # null: 16%, at least 5, if 5 remain to train on
split_seed: 0
