# Learn features with an autoencoder, without labels; then take the nearest class mean
_target_: fewshot.methods.transfer.self_taught.SelfTaught
recipes: multitask
hidden: 256               # of the decoder
size: 32                  # the image is reconstructed at this size, at most
warp: 0.2                 # the encoder sees the image under an affine map, whose entries move by up to this
noise: 0                  # and with this share of its pixels at zero
