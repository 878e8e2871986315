"""tools/plan-benchmark: times `snug plan` on a large cluster."""
