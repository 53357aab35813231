"""One importer for each kind of source."""
