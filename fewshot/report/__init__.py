"""Many runs as a paper's tables: gather, pool over seeds, choose on validation, compare, write."""
