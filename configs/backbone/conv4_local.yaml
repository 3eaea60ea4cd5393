# conv4 with two poolings, for methods that compare maps: DN4's and CovaMNet's network
_target_: fewshot.backbones.conv4.LocalConv4
width: 64
padded: true              # false: the two blocks that pool have no padding
slope: 0.2                # of the ReLU, below zero
