# The controls of rl2: Thompson sampling, UCB1 and the exact optimum (dataset=bandits)
_target_: fewshot.methods.bandits.classic.ClassicBandit
