# Learn features with an autoencoder, without labels; then take the nearest class mean
_target_: fewshot.methods.transfer.self_taught.SelfTaught
hidden: 256               # of the decoder
size: 32                  # the image is reconstructed at this size, at most
noise: 0.3                # the share of the pixels that the encoder does not see
