"""The files of models, matchers and galleries, and their earlier formats."""
