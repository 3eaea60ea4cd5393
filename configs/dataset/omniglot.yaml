# 1,623 handwritten characters, 20 drawings of each, at 28 px
_target_: fewshot.data.datasets.omniglot.Omniglot
recipes: {papers: mini_imagenet, without: [augment]}   # a mirrored character is another one
image_size: 28
split: vinyals            # vinyals (1028/172/423), trainval (1200/0/423) or lake (964/0/659)
rotations: true           # each quarter turn is a class of its own
root: null                # null: <data_dir>/omniglot
download: true
mirror: null              # the address of a folder that holds the files to download
allow_incomplete: false
