# A small network on log-mel features, to train from scratch (extra 'sound')
_target_: fewshot.sound.backbones.LogMel
