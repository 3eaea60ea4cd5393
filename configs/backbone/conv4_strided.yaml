# Four convolutions of stride 2, averaged over positions: MAML's Omniglot network
_target_: fewshot.backbones.conv4.StridedConv4
