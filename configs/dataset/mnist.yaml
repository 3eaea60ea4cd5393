# Ten handwritten digits, all for testing; or a source to train on
_target_: fewshot.data.datasets.mnist.MNIST
