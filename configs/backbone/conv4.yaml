# Four convolutions with max-pooling: the usual few-shot network
_target_: fewshot.backbones.conv4.Conv4
width: 64
pooling: flatten          # of the last map: flatten, mean or max
xavier: false             # start the filters as TensorFlow does
