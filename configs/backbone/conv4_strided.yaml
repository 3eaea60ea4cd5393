# Four convolutions of stride 2, averaged over positions: MAML's Omniglot network
_target_: fewshot.backbones.conv4.StridedConv4
width: 64
flatten: false
xavier: false             # start the filters as TensorFlow does
