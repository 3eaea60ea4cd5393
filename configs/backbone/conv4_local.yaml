# conv4 with two poolings, for methods that compare maps: DN4's and CovaMNet's network
_target_: fewshot.backbones.conv4.LocalConv4
