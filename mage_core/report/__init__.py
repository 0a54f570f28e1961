"""One HTML file about runs and evaluations, which needs no network."""
