"""The named methods and their settings."""
