# SimpleShot: the nearest class mean, on centred features of unit length
_target_: fewshot.methods.frozen.simpleshot.SimpleShot
recipes: {of: finetune, except: [text]}
transform: centred        # none, unit, or centred: less the base classes' mean, then unit
