"""Recordings of speech and other sound. They need the extra 'sound'."""
