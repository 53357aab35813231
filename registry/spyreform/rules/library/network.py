"""Kubernetes' functions of URLs, IP addresses and ranges of them."""

import ipaddress
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import SplitResult, parse_qs, quote, urlsplit

from spyreform.rules.library.table import can_read, overload
from spyreform.rules.meter import Meter
from spyreform.rules.values import Cidr, Ip, Url

_STEPS = 60
_MAX_ADDRESS_LENGTH, _MAX_URL_LENGTH = 50, 16384
_URL = re.compile(r"(?:[A-Za-z][-+.A-Za-z0-9]*+:(?://[^/?# ]*+(?! )|(?!//))|/)[^\0-\x1f\x7f]*+")
_PREFIX_LENGTH = re.compile(r"0|[1-9][0-9]{0,2}")

_Address = ipaddress.IPv4Address | ipaddress.IPv6Address
_Network = ipaddress.IPv4Network | ipaddress.IPv6Network


def _split(meter: Meter, text: str) -> SplitResult:
    meter.spend(_STEPS + 2 * len(text))
    with suppress(ValueError):
        if len(text) <= _MAX_URL_LENGTH and _URL.fullmatch(text):
            parts = urlsplit(text)
            _ = parts.port  # Raises unless it is a number.
            return parts
    raise meter.fail(f"{text[:40]!r} is not an absolute URL or path")


@overload("url(string) url")
def _url(meter: Meter, text: str) -> Url:
    _split(meter, text)
    return Url(str(text))


def _address(meter: Meter, text: str) -> _Address:
    meter.spend(_STEPS)
    with suppress(ValueError):
        if len(text) <= _MAX_ADDRESS_LENGTH and "%" not in text and not (":" in text and "." in text):
            return ipaddress.ip_address(text)
    raise meter.fail(f"{text[:40]!r} is not an IP address")


@overload("ip(string) ip")
def _ip(meter: Meter, text: str) -> Ip:
    return Ip(str(_address(meter, text)))


def _network(meter: Meter, text: str) -> _Network:
    meter.spend(2 * _STEPS)
    start, _, length = text[: _MAX_ADDRESS_LENGTH + 10].partition("/")
    address = _address(meter, start)
    if not _PREFIX_LENGTH.fullmatch(length) or int(length) > address.max_prefixlen:
        raise meter.fail(f"{text[:40]!r} is not a CIDR range")
    return ipaddress.ip_network((address, int(length)), strict=False)


@overload("cidr(string) cidr")
def _cidr(meter: Meter, text: str) -> Cidr:
    length = _network(meter, text).prefixlen
    return Cidr(f"{_address(meter, text.partition('/')[0])}/{length}")


overload("isURL(string) bool")(partial(can_read, _split))
overload("isIP(string) bool")(partial(can_read, _address))
overload("isCIDR(string) bool")(partial(can_read, _network))
overload("ip.isCanonical(string) bool")(lambda meter, text: _ip(meter, text).text == text)
overload("cidr:ip() ip")(lambda meter, cidr: Ip(cidr.text.partition("/")[0]))


@overload("cidr:containsIP(ip) bool", "cidr:containsIP(string) bool")
def _contains_ip(meter: Meter, cidr: Cidr, ip: Ip | str) -> bool:
    return _address(meter, str(ip)) in _network(meter, cidr.text)


@overload("cidr:containsCIDR(cidr) bool", "cidr:containsCIDR(string) bool")
def _contains_cidr(meter: Meter, cidr: Cidr, other: Cidr | str) -> bool:
    outer, inner = _network(meter, cidr.text), _network(meter, str(other))
    return inner.prefixlen >= outer.prefixlen and inner.network_address in outer


def _is_global_unicast(address: _Address) -> bool:
    is_special = (
        address.is_unspecified or address.is_loopback or address.is_multicast or address.is_link_local
    )
    return not is_special and str(address) != "255.255.255.255"


def _is_link_local_multicast(address: _Address) -> bool:
    packed = address.packed
    return address.is_multicast and (
        packed[:3] == b"\xe0\0\0" if address.version == 4 else packed[1] % 16 == 2
    )


def _part(read: Callable[[Meter, str], Any], take: Callable[[Any], Any], meter: Meter, value: Any) -> Any:
    return take(read(meter, value.text))


_READERS: dict[str, Callable[[Meter, str], Any]] = {"url": _split, "ip": _address, "cidr": _network}
_PARTS: dict[str, Callable[[Any], Any]] = {
    "url:getScheme() string": lambda url: url.scheme,
    "url:getHost() string": lambda url: url.netloc.rpartition("@")[2],
    "url:getHostname() string": lambda url: url.hostname or "",
    "url:getPort() string": lambda url: "" if url.port is None else str(url.port),
    "url:getEscapedPath() string": lambda url: quote(url.path, "/%:@!$&'()*+,;=", errors="replace"),
    "url:getQuery() map": lambda url: parse_qs(url.query, keep_blank_values=True),
    "ip:family() int": lambda address: address.version,
    "ip:isUnspecified() bool": lambda address: address.is_unspecified,
    "ip:isLoopback() bool": lambda address: address.is_loopback,
    "ip:isLinkLocalUnicast() bool": lambda address: address.is_link_local,
    "ip:isLinkLocalMulticast() bool": _is_link_local_multicast,
    "ip:isGlobalUnicast() bool": _is_global_unicast,
    "cidr:prefixLength() int": lambda network: network.prefixlen,
    "cidr:masked() cidr": lambda network: Cidr(str(network)),
}
for _signature, _take in _PARTS.items():
    overload(_signature)(partial(_part, _READERS[_signature.partition(":")[0]], _take))
