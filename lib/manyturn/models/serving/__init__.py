"""Models whose vLLM server this process starts when a reply is needed, and stops when it ends.

A server starts at the first reply that the store lacks, on a free loopback port, with a key made for that
start. Its usage statistics are off, and it ignores the model's generation_config.json for decoding. Before
any other call, each adapter must change the log-probabilities of one prompt, as vLLM can serve an adapter
that does nothing. A model that its study tunes is trained in process, and later jobs serve the adapter.

Models with the same weights and `serve` settings share a server, whatever their adapters and decoding. One
that is no longer in use stays up until another needs its GPUs. It ends with the process that started it, even
one that is killed: it and its workers get SIGTERM, and SIGKILL after 10 s. If it fails, the error quotes its
log, which stays in the temporary folder, readable by its owner alone.

A reply is stored under the weights' commit, the adapter's hash, the decoding, the context, the parsers and
`arguments`. The port, the program, the GPUs and vLLM's version are no part of that.
"""

from manyturn.models.serving.model import ServedModel
from manyturn.models.serving.pool import stop_servers

__all__ = ["ServedModel", "stop_servers"]
