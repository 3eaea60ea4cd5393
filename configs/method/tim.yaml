# TIM: fit class weights that make the queries' predictions sure and balanced (transductive)
_target_: fewshot.methods.finetune.tim.TIM
recipes: {of: finetune, except: [text]}
scale: 15
support_weight: 0.1       # of the support loss
entropy: 0.1              # of the queries' mean entropy
balance: 1                # of the entropy of their mean prediction; 0 where classes are not equally common
inner_steps: 1000
inner_lr: 1e-4
