"""This module has the errors of a blob store that callers treat in a way of their own."""

from taskmill_config.errors import ServiceError, SetupError


class MissingBlob(SetupError):
    """A blob that Redis names is not in the store."""


class NoRoom(ServiceError, SetupError):
    """The store is full. Work waits until somebody makes room."""
