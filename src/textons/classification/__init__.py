"""Labelling whole images: the estimators, their explanations and their exports."""
