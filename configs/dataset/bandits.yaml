# Bernoulli bandits of episode.way arms, whose chances are uniform; generated
_target_: fewshot.data.datasets.bandits.Bandits
