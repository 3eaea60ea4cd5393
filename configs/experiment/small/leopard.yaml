# @package _global_
# Our own, for a CPU: small tasks, few steps, and rates to match.
method: {hidden: 128, size: 64, inner_steps: 2, inner_lr: 0.05, batch_shots: 4, test_inner_steps: 20}
episode: {train_shot: 8, train_query: 4}
train: {steps: 800, tasks_per_step: 2, val_every: 400}
optimizer: {lr: 1e-3}
