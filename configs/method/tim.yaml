# TIM: fit class weights that make the queries' predictions sure and balanced (transductive)
_target_: fewshot.methods.finetune.tim.TIM
recipes: {of: finetune, except: [text]}
