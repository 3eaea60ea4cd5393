# ANIL: MAML whose inner loop moves the head alone (fixed way)
_target_: fewshot.methods.optimization.anil.ANIL
recipes: {of: maml, except: [text, sinusoid]}
