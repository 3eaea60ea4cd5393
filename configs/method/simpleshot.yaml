# SimpleShot: the nearest class mean, on centred features of unit length
_target_: fewshot.methods.frozen.simpleshot.SimpleShot
recipes: {of: finetune, except: [text]}
