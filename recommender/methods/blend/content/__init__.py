"""The content stage, which ranks again when a query has a file. See docs/content.md."""
