"""What a host's name says about where it is."""

import ipaddress


def ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    return address.is_loopback if (address := ip_address(host)) else host == "localhost"
