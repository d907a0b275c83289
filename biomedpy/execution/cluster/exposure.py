"""Keeps a user's table from crossing a network unencrypted. It goes by addresses alone, and looks no name up."""

import ipaddress
from collections.abc import Iterable

from distributed.comm.addressing import parse_address, parse_host_port

from biomedpy.errors import InputError

ENCRYPTED_SCHEMES = ("tls", "wss")
OR_INSECURE = "If you trust the network and all its users, add `insecure=True`."

_SET_UP_TLS = (
    "Start Dask's scheduler and workers with `--protocol tls`, name their certificates under distributed.comm.tls in "
    "Dask's configuration, here and there, and use the tls:// address (docs/reference/clusters.md has the steps)."
)


def is_encrypted(address: str) -> bool:
    scheme, _ = parse_address(address)  # without one, it is Dask's default: tcp
    return scheme in ENCRYPTED_SCHEMES


def is_exposed(address: str) -> bool:
    """Whether what is sent there may leave this machine unencrypted."""
    scheme, location = parse_address(address)
    return not (scheme in ENCRYPTED_SCHEMES or scheme == "inproc" or _is_loopback(location))


def _is_loopback(location: str) -> bool:
    try:
        host, _ = parse_host_port(location, default_port=0)
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:  # any other name may stand for any machine
        return False


def check_scheduler(address: str) -> None:
    _refuse_exposed("scheduler", [address])


def check_workers(addresses: Iterable[str]) -> None:
    """A scheduler on loopback, such as the end of an SSH tunnel, may hand the table on to other machines."""
    _refuse_exposed("worker", addresses)


def _refuse_exposed(role: str, addresses: Iterable[str]) -> None:
    for address in addresses:
        if is_exposed(address):
            raise InputError(
                f"{address}: your table would travel to this {role} without TLS, so that anyone on the network could "
                f"read it. {_SET_UP_TLS} {OR_INSECURE}"
            )
