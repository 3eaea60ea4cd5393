# The Free Spoken Digit Dataset: ten English digits by six speakers (sound)
_target_: fewshot.sound.datasets.FSDD
recipes: sound
