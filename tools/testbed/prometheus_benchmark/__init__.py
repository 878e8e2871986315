"""Measures loading history from Prometheus. See tools/prometheus-benchmark --help."""
