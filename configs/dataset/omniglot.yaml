# 1,623 handwritten characters, 20 drawings of each, at 28 px
_target_: fewshot.data.datasets.omniglot.Omniglot
recipes: {papers: mini_imagenet, without: [augment]}   # a mirrored character is another one
