# Kernel ridge regression on a pretrained backbone
_target_: fewshot.methods.frozen.kernel_ridge.KernelRidge
recipes: {of: finetune, except: [text]}
sharpness: 3              # the kernel is exp(sharpness * (cosine - 1))
penalty: 0.3
