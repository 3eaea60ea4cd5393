# Translate examples of related base classes into new ones, keeping their covariance
_target_: fewshot.methods.augmentation.covariance_gan.CovarianceGAN
recipes: protonet
