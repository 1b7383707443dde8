"""The two evaluation protocols, one from each paper."""
