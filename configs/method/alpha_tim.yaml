# Alpha-TIM: TIM for queries that need not be balanced (transductive)
_target_: fewshot.methods.frozen.alpha_tim.AlphaTIM
recipes: tim
