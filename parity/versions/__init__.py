"""`NAME@VERSION`: finding a commit or release of an agent, and installing it once."""
