# Your own sentences in a CSV, TSV or JSON Lines file: dataset.root=FILE (text)
_target_: fewshot.data.text.table.TextTable
recipes: text
