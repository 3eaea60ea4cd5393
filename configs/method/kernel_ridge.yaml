# Kernel ridge regression on a pretrained backbone
_target_: fewshot.methods.frozen.kernel_ridge.KernelRidge
recipes: {of: finetune, except: [text]}
