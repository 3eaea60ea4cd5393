# conv4_local with less padding and a plain ReLU: the Relation Network's encoder
defaults: [conv4_local, _self_]
padded: false
slope: 0
