# Your own parallel files, such as train.en and train.de: dataset.root=DIR (translation)
_target_: fewshot.translation.corpus.ParallelFiles
recipes: multi30k
