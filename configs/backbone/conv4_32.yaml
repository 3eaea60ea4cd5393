# conv4 with 32 filters: MAML's and Reptile's network for photographs
defaults: [conv4, _self_]
width: 32
