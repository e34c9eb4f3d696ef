"""An agent with a page: the browser or app that shows it, and the scenario's actions on it."""
