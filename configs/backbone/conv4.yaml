# Four convolutions with max-pooling: the usual few-shot network
_target_: fewshot.backbones.conv4.Conv4
width: 64
pooling: flatten          # of the last map: flatten, mean or max
round_up: false           # a max-pool keeps an odd last row and column, as in Reptile's network
dropout: 0                # after each block
xavier: false             # start the filters as TensorFlow does
