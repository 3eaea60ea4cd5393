# Ten Gujarati digits by twenty speakers (sound)
_target_: fewshot.sound.datasets.FSGDD
recipes: sound
