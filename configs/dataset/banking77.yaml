# 77 intents of a bank's customers, split by class (text)
_target_: fewshot.data.text.table.Banking77
recipes: text
