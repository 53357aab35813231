"""Imports what a Pydantic class validates, which is often not what its own JSON Schema says."""
