"""`spyreform import`: a manifest from what a team already has.

An importer in `sources` returns an `ImportedConstraint`, `rewrites.pipeline` changes its schema, and
`manifests` writes it.
"""
