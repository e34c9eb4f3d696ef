tier: cassette
prompt: Say what you noted.
