"""What an agent did, in a form that can be stored and compared."""
