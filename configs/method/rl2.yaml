# RL²: a recurrent policy that learns from its rewards (dataset=bandits)
_target_: fewshot.methods.bandits.rl2.RL2
