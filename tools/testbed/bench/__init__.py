"""Measures what a recommender binary costs. See tools/bench --help."""
