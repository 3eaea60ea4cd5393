# Ten handwritten digits, all for testing; or a source to train on
_target_: fewshot.data.datasets.mnist.MNIST
image_size: 28
root: null                # null: <data_dir>/mnist, MNIST or digits
download: true
mirror: null              # the address of a folder that holds the files to download
