# Your own images, listed in a CSV: dataset.root=FILE
_target_: fewshot.data.datasets.own.manifest.Manifest
recipes: {papers: mini_imagenet}

# The rest are as in folder.yaml.
