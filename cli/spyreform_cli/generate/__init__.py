"""`spyreform generate`: types, typed calls and OpenAPI documents for registered schemas."""
