# Train on smlmt's tasks and on supervised sets, then take LEOPARD's test (text)
defaults: [leopard, _self_]
_target_: fewshot.data.text.hybrid.Hybrid
recipes: text
val_tasks: [political_bias, sentiment_kitchen]

self_supervised: 0.5      # λ, the probability of a task from the corpus
train_tasks: [scitail, sentiment_books, banking77]   # of LEOPARD's tasks, or banking77
tables: null              # your own sets: a table with text and label, or a folder of them

corpus: null              # as smlmt's root
ways: [2, 3, 4]           # a training task has one of these numbers of classes
min_sentences: 40         # a word must be in this many sentences
max_sentences: 200        # and a fixed sample of this many is used
longest: 64               # sentences of more words are left out
held_out: 0.1             # the share of the words for testing, and as many for validation
split_seed: 0
