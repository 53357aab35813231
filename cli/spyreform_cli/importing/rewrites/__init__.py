"""Changes to a JSON Schema, whatever its source."""
