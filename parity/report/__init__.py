"""Results as text. The same results always give the same bytes."""
