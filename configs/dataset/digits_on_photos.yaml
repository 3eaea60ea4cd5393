# Half of mnist's digits on patches of photographs, built as MNIST-M is
_target_: fewshot.data.datasets.mnist.DigitsOnPhotos
recipes: {of: mnist, except: [dann]}
