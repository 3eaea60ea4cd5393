# conv4_strided, flattened instead of averaged: Reptile's Omniglot network
defaults: [conv4_strided, _self_]
flatten: true
