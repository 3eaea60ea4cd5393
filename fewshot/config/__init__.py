"""From Hydra's composition to checked settings."""
