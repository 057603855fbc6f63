"""Who may call a service: the token, the Host and Origin checks, and the rule for binding."""

import base64
import hmac
import ipaddress
from functools import lru_cache
from urllib.parse import urlsplit

from pydantic import SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from linkadapt.errors import InputError


class Access(BaseSettings):
    """Read from LINKADAPT_TOKEN, LINKADAPT_ALLOW_ANONYMOUS and LINKADAPT_ALLOWED_HOSTS."""

    model_config = SettingsConfigDict(env_prefix="LINKADAPT_", env_ignore_empty=True)

    token: SecretStr | None = None
    allow_anonymous: bool = False
    allowed_hosts: str = ""  # names, separated by commas

    @classmethod
    def from_environment(cls) -> "Access":
        try:
            return cls()
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"LINKADAPT_{str(first['loc'][0]).upper()}: {first['msg']}.") from None

    @property
    def secret(self) -> str | None:
        return clean_token(self.token.get_secret_value()) if self.token else None

    def check_bind(self, address: str) -> None:
        if not (is_loopback(address) or self.secret or self.allow_anonymous):
            raise InputError(
                f"Other machines could reach {address}, so set LINKADAPT_TOKEN to a secret. "
                "If something else keeps strangers out, set LINKADAPT_ALLOW_ANONYMOUS=1."
            )


def clean_token(token: str) -> str:
    """The token as it travels. Checked here because HTTP libraries quote a bad header's value."""
    token = token.strip()
    if not (token and token.isascii() and token.isprintable()):
        raise InputError("LINKADAPT_TOKEN must be printable ASCII, and not only spaces.")
    return token


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def carries_token(authorization: bytes, token: bytes) -> bool:
    """Programs send it as a Bearer token, and browsers as the password that they prompt for."""
    scheme, _, offered = authorization.partition(b" ")
    if scheme.lower() == b"basic":
        try:
            offered = base64.b64decode(offered).partition(b":")[2]
        except ValueError:
            return False
    elif scheme.lower() != b"bearer":
        return False
    return hmac.compare_digest(offered.strip(), token)


@lru_cache(maxsize=64)
def host_allowed(host: bytes, allowed_hosts: str) -> bool:
    """A page can point its own DNS name at this machine, but cannot pose as an IP address."""
    try:
        name = urlsplit("//" + host.decode("latin-1")).hostname or ""
        if is_loopback(name) or name in allowed_hosts.lower().replace(",", " ").split():
            return True
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def same_origin(origin: bytes, host: bytes) -> bool:
    return origin.lower().partition(b"://")[2] == host.lower() != b""
