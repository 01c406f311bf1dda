"""Models whose vLLM server this process starts when a reply is needed, and stops when it ends."""

from manyturn.models.serving.model import ServedModel
from manyturn.models.serving.pool import stop_servers

__all__ = ["ServedModel", "stop_servers"]
