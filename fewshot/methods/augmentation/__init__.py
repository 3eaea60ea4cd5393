"""Methods that make more support examples, as features."""
