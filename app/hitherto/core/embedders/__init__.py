"""Where the server gets vectors: a built-in model, or an endpoint that the operator has named."""

from collections.abc import Sequence

from hitherto.core.call import Service
from hitherto.core.embedders import builtin, remote
from hitherto.core.embedders.builtin import BUILTIN
from hitherto.core.embedders.remote import Parts
from hitherto.wire.spaces import Model

__all__ = ["BUILTIN", "EXTERNAL", "Parts", "embed"]

EXTERNAL = "external"  # the caller's own vectors


async def embed(service: Service, model: Model, texts: Sequence[str], *, hurried: bool = False) -> list[Parts]:
    """A text that the model will not take has no parts. Whatever else goes wrong is a ModelError.

    A `hurried` caller does not wait for a model to be fetched.
    """
    if model.provider == BUILTIN.provider:
        return await builtin.embed(model.model, texts, hurried=hurried)
    return await remote.Embedder(service.endpoints, model).embed(texts)
