# The search of hydra/sweeper=optuna, with an LSTM controller as its sampler (extra 'cluster').
_target_: hydra_plugins.hydra_optuna_sweeper.optuna_sweeper.OptunaSweeper
sampler:
  _target_: fewshot.sweeps.reinforce.ReinforceSampler
  seed: null
  lr: 0.01      # of the controller's Adam
  decay: 0.8    # of the moving average that a reward is compared with
direction: maximize
storage: null
study_name: null
n_trials: 20
n_jobs: 2
max_failure_rate: 0.0
search_space: null
params: null
custom_search_space: null
