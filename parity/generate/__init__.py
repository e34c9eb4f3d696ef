"""Making scenarios: values from schemas, calls to an agent's own tools, mutators and shrinking."""
