"""Synthetic folksonomies: the starter data of a new site, and data of any size for benchmarks."""
