"""Writes a new manifest, or updates one."""
