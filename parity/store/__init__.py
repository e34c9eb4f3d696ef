"""What is kept on disk: stored runs, the fingerprint, baselines and cassettes."""
