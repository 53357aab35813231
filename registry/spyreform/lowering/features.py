"""What a backend may or may not enforce. `spyreform.analysis.probes` finds out, for each build."""

from enum import StrEnum, auto


class Feature(StrEnum):
    LENGTHS = auto()
    """An escape is allowed, and counts as one character."""
    PATTERNS = auto()
    COUNTED_PATTERNS = auto()
    CHOICES_AT_PATTERN_ENDS = auto()
    """Where a pattern's last options begin alike, none of them can start over."""
    PATTERNS_ON_VALUES = auto()
    """A pattern is held against a string's value, and not against its spelling in JSON."""
    SAFE_WILDCARDS = auto()
    """A wildcard in a pattern cannot close the string."""
    CLASSES_WITHOUT_QUOTES = auto()
    """A class that has the control characters can leave out the quote or the backslash."""
    UNICODE_CLASSES = auto()
    COMBINED_STRING_KEYWORDS = auto()
    """Lengths, patterns and a format all hold at once."""

    INTEGER_BOUNDS = auto()
    ROUND_INTEGER_BOUNDS = auto()
    """At least those of `round_ranges`."""
    NUMBER_BOUNDS = auto()
    """With any count of decimal places."""
    HUGE_BOUNDS = auto()
    CLOSE_EXCLUSIVE_BOUNDS = auto()
    """A whole number is excluded even if the other bound is less than 1 away."""
    MULTIPLES = auto()
    NEGATIVE_MULTIPLES = auto()
    UNBOUNDED_INTEGER_MULTIPLES = auto()

    ITEM_COUNTS = auto()
    TUPLES = auto()
    SETS = auto()
    """`uniqueItems` over an enum."""
    CONTAINS = auto()

    REQUIRED = auto()
    OPEN_BY_DEFAULT = auto()
    """Undeclared properties and items are generated unless the schema forbids them."""
    ADDITIONAL_PROPERTIES = auto()
    FALSE_PROPERTIES = auto()
    UNUSUAL_NAMES = auto()
    """A declared name that is not plain ASCII cannot come back as an additional property."""
    PATTERN_PROPERTIES = auto()
    NAMES_BEFORE_PATTERNS = auto()
    """A declared name cannot come back as a pattern property, nor one that matches as an additional one."""
    PROPERTY_COUNTS = auto()
    OPTIONAL_PROPERTY_COUNTS = auto()

    SCHEMAS_IN_TAGS = auto()

    FORMAT_DATE = auto()
    FORMAT_TIME = auto()
    FORMAT_DATE_TIME = auto()
    FORMAT_DURATION = auto()
    FORMAT_EMAIL = auto()
    FORMAT_HOSTNAME = auto()
    FORMAT_IPV4 = auto()
    FORMAT_IPV6 = auto()
    FORMAT_UUID = auto()
    FORMAT_URI = auto()
    FORMAT_URI_REFERENCE = auto()
    FORMAT_URI_TEMPLATE = auto()


FORMAT_FEATURES = {
    "date": Feature.FORMAT_DATE,
    "time": Feature.FORMAT_TIME,
    "date-time": Feature.FORMAT_DATE_TIME,
    "duration": Feature.FORMAT_DURATION,
    "email": Feature.FORMAT_EMAIL,
    "hostname": Feature.FORMAT_HOSTNAME,
    "ipv4": Feature.FORMAT_IPV4,
    "ipv6": Feature.FORMAT_IPV6,
    "uuid": Feature.FORMAT_UUID,
    "uri": Feature.FORMAT_URI,
    "uri-reference": Feature.FORMAT_URI_REFERENCE,
    "uri-template": Feature.FORMAT_URI_TEMPLATE,
}
"""The formats that a backend may enforce by itself."""

GRAMMAR_FEATURES = frozenset(Feature) - {Feature.OPEN_BY_DEFAULT, *FORMAT_FEATURES.values()}
"""Those of `spyreform.grammar`."""
