"""`spyreform eval`: a schema's cases against any server."""
