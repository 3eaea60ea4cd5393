# ANIL: MAML whose inner loop moves the head alone (fixed way)
_target_: fewshot.methods.optimization.anil.ANIL
recipes: {of: maml, except: [text]}
inner_steps: 5
test_inner_steps: null    # null follows inner_steps
inner_lr: 0.05
zero_head: false          # start the head at zero
head_start: torch         # or else: torch, xavier, or normal (with a deviation of 1)
