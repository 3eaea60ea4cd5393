# Your own sound files, a folder for each class. dataset=folder on such files is this
_target_: fewshot.sound.datasets.Recordings
recipes: sound
