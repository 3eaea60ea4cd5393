"""Many jobs from one command, on Hydra's sweepers and launchers."""
