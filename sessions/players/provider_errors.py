"""What can go wrong in asking a model, each with one clear message."""

import os
import re

from codeturn.errors import BadInput, CodeturnError


class ProviderError(CodeturnError):
    """The model gave no reply. That is never the player's fault."""


class Passing(ProviderError):
    """Asking again may work."""


class ContextFull(ProviderError):
    pass


class Unusable(ProviderError, BadInput):
    """The key, name or address is wrong, so no other task would fare better."""


class Cancelled(Exception):
    """The person watching stopped the reply."""


def translate(error: Exception, model: str, address: str | None) -> ProviderError:
    import httpx
    import litellm.exceptions as theirs

    where = f"{model} at {address}" if address else model
    detail = _detail(error)
    causes = _causes(error)
    if isinstance(error, theirs.ContextWindowExceededError):
        return ContextFull(f"The task does not fit in the context of {where}: {detail}")
    if any(isinstance(cause, httpx.ConnectError | httpx.UnsupportedProtocol) for cause in causes):
        return Unusable(
            f"Cannot reach {where} ({causes[-1]}). Check the address, and that the server is up."
        )
    status = getattr(error, "status_code", None)
    if status in (401, 403):
        return Unusable(f"{where} refused the API key: {detail}")
    if status == 404:
        return Unusable(f"{where} was not found. Check the model's name and address: {detail}")
    if isinstance(error, theirs.Timeout):
        return Passing(f"{where} did not answer in time.")
    if isinstance(error, theirs.BadRequestError):
        return ProviderError(f"{where} refused the request: {detail}")
    return Passing(f"{where} failed: {detail}")


def _causes(error: BaseException) -> list[BaseException]:
    causes = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)
    return causes


def _detail(error: Exception) -> str:
    """The provider's own words, less litellm's prefixes and any key that they quote."""
    text = str(error).strip().partition("\n")[0]
    for name, value in os.environ.items():
        if len(value) >= 8 and re.search("KEY|TOKEN|SECRET", name):
            text = text.replace(value, f"[{name}]")
    return re.sub(r"^(?:(?:litellm\.)?\w+(?:Error|Exception)(?::| -) )+", "", text)[:400]
