"""What an agent calls beside its model. Each kind of service is one file, and a line in `table.py`."""
