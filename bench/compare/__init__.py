"""Measures the CPU time that Portico and its peers spend on a request."""
