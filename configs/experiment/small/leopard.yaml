# @package _global_
# Our own, for a CPU: small tasks, few steps, and a head that starts as class means. A rate of 1e-3 damages the encoder.
method: {start: class_means, hidden: 128, inner_steps: 2, inner_lr: 0.01, test_inner_steps: 20, test_batch_shots: 16}
episode: {train_shot: 8, train_query: 4}
train: {steps: 400, tasks_per_step: 1, val_every: 0}
optimizer: {lr: 1e-4}
