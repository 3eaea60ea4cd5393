# Alpha-TIM: TIM for queries that need not be balanced (transductive)
_target_: fewshot.methods.frozen.alpha_tim.AlphaTIM
recipes: tim
scale: 15
alpha: null               # null: 2 at one shot, rising to 7 at five
inner_steps: 1000
inner_lr: 1e-4
