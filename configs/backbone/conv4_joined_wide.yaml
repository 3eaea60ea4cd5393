# conv4_joined with up to 512 filters: R2D2's network; wants a GPU
defaults: [conv4_joined, _self_]
widths: [96, 192, 384, 512]
