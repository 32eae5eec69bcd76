"""Self-contained HTML pages, made from the results of tasks."""
