# Multi30k: 29,000 captions in English, German, French and Czech (translation)
_target_: fewshot.translation.corpus.Multi30k
