# Kernel ridge regression on a pretrained backbone
# recipes: finetune, except text
_target_: fewshot.methods.frozen.kernel_ridge.KernelRidge
sharpness: 3              # the kernel is exp(sharpness * (cosine - 1))
penalty: 0.3
