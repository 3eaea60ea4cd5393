"""Sources -> decoded images -> splits -> episodes."""
