# The controls of rl2: Thompson sampling, UCB1 and the exact optimum (dataset=bandits)
_target_: fewshot.methods.bandits.classic.ClassicBandit
rule: thompson            # random, greedy, ucb1, thompson or optimal
bonus: 1                  # of ucb1
