# LEOPARD: generate a softmax for the task's classes, then fine-tune at learned rates; made for text
_target_: fewshot.methods.optimization.leopard.Leopard
