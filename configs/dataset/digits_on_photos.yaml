# Half of mnist's digits on patches of photographs, built as MNIST-M is
defaults: [mnist, _self_]
_target_: fewshot.data.datasets.mnist.DigitsOnPhotos
recipes: {of: mnist, except: [dann]}
backgrounds: null         # a folder of images; null: those of cifar_fs
