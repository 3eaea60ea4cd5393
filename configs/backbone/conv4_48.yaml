# conv4 with 48 filters: MAML++'s network for photographs
defaults: [conv4, _self_]
width: 48
