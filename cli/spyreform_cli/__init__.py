"""The `spyreform` command.

Each subcommand is the package of its name, and starts in that package's `command.py`. `import` is a keyword,
so its package is `importing`. The modules beside them are shared:

- `text_files` reads files, and `manifests` finds the resources in them.
- `admission` and `crd_rules` refuse what an API server would.
- `definitions` reads a schema's spec, and traces findings to their lines.
- `flags` overrides a deployment's settings.
- `compiler` starts a compiler, and `api_client` calls a server.
- `terminal` prints, and `errors` ends a command that cannot run.
"""
