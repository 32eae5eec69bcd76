"""Whole models: the named methods, the estimators that run them, and their files."""
