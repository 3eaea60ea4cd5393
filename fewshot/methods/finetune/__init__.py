"""Methods that pretrain a plain classifier and reuse its backbone."""
