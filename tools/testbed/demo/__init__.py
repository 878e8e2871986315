"""tools/demo: plays recorded or made-up usage to Snug on a real control plane."""
