# 77 intents of a bank's customers, split by class (text)
defaults: [text_table, _self_]
_target_: fewshot.data.text.table.Banking77
recipes: text
root: null                # null: <data_dir>/banking77
label_column: category
file: both                # train, test or both; each file holds every class
