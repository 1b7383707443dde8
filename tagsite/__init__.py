"""The upload site, API and admin around the recommender."""
