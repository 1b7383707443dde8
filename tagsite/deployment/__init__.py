"""What lets several processes and machines act as one site. See docs/deployment.md."""
