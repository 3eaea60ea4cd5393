"""Data sets of sentences. Nothing here knows a tokenizer: the backbone brings that."""
