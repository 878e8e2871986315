"""Makes the release files. The same binary and environment always give the same bytes."""
