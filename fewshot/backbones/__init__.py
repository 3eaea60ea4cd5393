"""Input -> features. Nothing here knows of episodes."""
