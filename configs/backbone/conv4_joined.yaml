# Four convolutions, with the maps of the last two joined: R2D2's smaller network
_target_: fewshot.backbones.joined_conv4.JoinedConv4
