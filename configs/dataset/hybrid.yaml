# Train on smlmt's tasks and on supervised sets, then take LEOPARD's test (text)
_target_: fewshot.data.text.hybrid.Hybrid
recipes: text
val_tasks: [political_bias, sentiment_kitchen]

train_tasks: [scitail, sentiment_books, banking77]   # of LEOPARD's tasks, or banking77

ways: [2, 3, 4]           # a training task has one of these numbers of classes
