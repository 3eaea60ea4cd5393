# Your own images, a folder for each class: dataset.root=DIR
_target_: fewshot.data.datasets.own.folder.Folder
recipes: {papers: mini_imagenet}
