# LEOPARD's test: tasks with ten fixed training draws each; nothing to train on (text)
_target_: fewshot.data.text.leopard.Leopard
recipes: text
root: null                # null: <data_dir>/leopard
tasks: null               # to test on; null: all that are there and have no other use
val_tasks: null           # to choose settings and checkpoints on
max_examples: null        # test on a fixed sample of this many sentences of each class
val_examples: 200         # likewise, in the validation tasks
