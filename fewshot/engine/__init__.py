"""The one training loop and the one evaluator."""
