# Learn features with an autoencoder, without labels; then take the nearest class mean
_target_: fewshot.methods.transfer.self_taught.SelfTaught
recipes: multitask
