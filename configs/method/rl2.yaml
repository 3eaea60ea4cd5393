# RL²: a recurrent policy that learns from its rewards (dataset=bandits)
_target_: fewshot.methods.bandits.rl2.RL2
units: 48
discount: 0.99
trace: 0.3                # λ, of the advantages
entropy: 0.05             # the bonus at the start of training
