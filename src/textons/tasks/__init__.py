"""Jobs that use models and return plain data."""
