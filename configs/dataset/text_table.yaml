# Your own sentences in a CSV, TSV or JSON Lines file: dataset.root=FILE (text)
_target_: fewshot.data.text.table.TextTable
recipes: text
root: null
text_column: text
label_column: label
second_column: text2      # a pair's second sentence; under this name it may be absent

min_examples: 1           # leave out the classes with fewer
max_examples: null        # use a fixed random sample of this many sentences of each class
test_classes: null        # null: 20%, at least 5
val_classes: null         # null: 16%, at least 5, if 5 remain to train on
split_seed: 0
