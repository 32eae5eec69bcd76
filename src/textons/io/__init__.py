"""Images, data sets and files."""
