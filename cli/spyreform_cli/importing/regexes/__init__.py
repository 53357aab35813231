"""Writes ECMA-262 patterns, for regexes of other dialects and for ranges of numbers."""
