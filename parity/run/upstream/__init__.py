"""Calling a real model or a real API, for cassettes and live scenarios."""
