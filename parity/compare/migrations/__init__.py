"""All that exists only so that files from earlier releases still serve."""
