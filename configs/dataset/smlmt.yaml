# Tasks made from an unlabelled corpus: which word is masked? (text)
_target_: fewshot.data.text.smlmt.SMLMT
recipes: text
root: null                # a text file, or a folder of them; null: <data_dir>/wikitext2
ways: [2, 3, 4]           # a training task has one of these numbers of classes
min_sentences: 40         # a word must be in this many sentences
max_sentences: 200        # and a fixed sample of this many is used
longest: 64               # sentences of more words are left out
held_out: 0.1             # the share of the words for testing, and as many for validation
split_seed: 0
