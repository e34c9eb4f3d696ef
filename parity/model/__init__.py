"""The scripted model: an HTTP server that plays a scenario's steps in each provider's protocol."""
