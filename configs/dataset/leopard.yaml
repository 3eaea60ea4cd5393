# LEOPARD's test: tasks with ten fixed training draws each; nothing to train on (text)
_target_: fewshot.data.text.leopard.Leopard
recipes: text
