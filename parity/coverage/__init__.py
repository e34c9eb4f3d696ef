"""The change between two installs, and the lines that ran."""
