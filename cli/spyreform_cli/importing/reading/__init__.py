"""Reads JSON and YAML files, and follows the references between them."""
