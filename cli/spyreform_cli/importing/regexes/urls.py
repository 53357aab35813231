"""A pattern for the usual URLs that a WHATWG parser takes, such as Pydantic's or JavaScript's.

The format `uri` allows hosts and ports that these refuse.
"""

from spyreform.schema.formats import FORMATS
from spyreform_cli.importing.regexes.ranges import between, either

_SPECIAL_SCHEMES = {"http", "https", "ws", "wss", "ftp"}
_PORT = either(["[0-9]{1,4}", *between("10000", "65535")])
# A name whose last label is a number would be read as an address.
_NAME = r"([A-Za-z0-9_-]+\.)*[A-Za-z][A-Za-z0-9_-]*"
_HOST = rf"({_NAME}|({FORMATS['ipv4'].pattern})|\[(::1|([0-9A-Fa-f]{{1,4}}:){{1,5}}:[0-9A-Fa-f]{{1,4}})\])"
_USER = "([A-Za-z0-9._~%+-]+(:[A-Za-z0-9._~%+!$&*=-]*)?@)?"
_URL_TEXT = r"[!#-\[\]-~]*"


def url_pattern(schemes: list[str] | None, *, needs_host: bool) -> str:
    place = f"//{_USER}{_HOST}(:{_PORT})?([/?#]{_URL_TEXT})?"
    needs_host = needs_host or set(schemes or "-") <= _SPECIAL_SCHEMES
    if schemes == ["file"]:
        pattern = f"file://{_HOST}?/{_URL_TEXT}"
    elif schemes:
        names = either([each.replace("+", r"\+").replace(".", r"\.") for each in schemes])
        pattern = f"{names}:{place}" if needs_host else f"{names}:({place}|///{_URL_TEXT})"
    else:
        # A grammar cannot look ahead, so the schemes that need a host or refuse a port go by their initials.
        with_host = f"([A-EG-Za-eg-z][A-Za-z0-9+.-]*|ftps?):{place}"
        without = rf"file:///{_URL_TEXT}|[a-egi-vx-z][a-z0-9+.-]*:(///|[A-Za-z0-9+]){_URL_TEXT}"
        pattern = with_host if needs_host else f"({with_host}|{without})"
    return f"^{pattern}$"
