"""Making scenarios: values from schemas, calls to an agent's own tools, fuzzing moves and shrinking."""
