"""The bytes that a model needs on each of its GPUs: to be served, to generate in process, or to be tuned."""

from manyturn.finetune import Recipe
from manyturn.forecast.shape import FOUR_BIT, Shape
from manyturn.models.settings import Settings

GIB = 2**30
OUR_OVERHEAD = 1.5 * GIB  # CUDA's own, and a pass's working memory
VLLM_OVERHEAD = 3 * GIB  # the same and its CUDA graphs: a guess
SLACK = 1.1  # what torch's allocator reserves for the tensors that come and go


def served(shape: Shape, settings: Settings) -> float:
    """vLLM refuses to start unless the keys and values of one full context fit beside the weights."""
    assert settings.serve
    gpus, size = len(settings.serve.gpus) // settings.serve.replicas, 4 if settings.dtype == "float32" else 2
    cache = shape.cache(settings.context_window or shape.context, size, gpus)
    return shape.stored_weights(size) / gpus + cache + VLLM_OVERHEAD


def in_process(shape: Shape, settings: Settings) -> float:
    size = _bytes_a_number(shape, settings)
    weights = shape.weights(size, linear=FOUR_BIT if shape.quantisation.load_in_4bit else 0)
    return weights + settings.cache_gib * GIB * SLACK + OUR_OVERHEAD


def tuning(shape: Shape, settings: Settings, recipe: Recipe, tokens: int) -> float:
    """For a batch of `tokens`. Each device holds a whole copy, so more devices do not lower it."""
    size = _bytes_a_number(shape, settings)
    four_bit = recipe.four_bit or shape.quantisation.load_in_4bit
    weights = shape.weights(size, linear=FOUR_BIT if four_bit else 0)  # bitsandbytes leaves experts alone
    modules = shape.projections
    adapted = [modules[name] for name in modules if recipe.modules == "all-linear" or name in recipe.modules]
    # In float32: each weight, its gradient, and Adam's two moments.
    adapter = 16 * recipe.rank * sum(map(sum, adapted)) * shape.layers
    an_input = 5 if recipe.dropout else 4  # the adapter's copy in float32, and dropout's mask
    layer = _kept_for_backward(shape, size) + an_input * sum(inputs for inputs, _ in adapted)
    # With four_bit, only the layers' inputs are kept, and each layer is computed again.
    layers = shape.layers * shape.width * size + layer if recipe.four_bit else shape.layers * layer
    logits = (size + 12) * shape.vocabulary  # and in float32: their logarithms, and the gradient of each
    return weights + adapter + tokens * (layers + logits) * SLACK + OUR_OVERHEAD


def _kept_for_backward(shape: Shape, size: int) -> int:
    """Bytes for a token in one layer: the inputs of its norms, attention and feed-forward blocks."""
    experts = shape.chosen * (3 * shape.expert_inner + 2 * shape.width) if shape.experts else 0
    norms = 4 * (2 * shape.width + shape.queries + shape.keys)  # in float32; some norm each head too
    return norms + size * (2 * shape.queries + 2 * shape.keys + 3 * shape.dense_inner + experts)


def _bytes_a_number(shape: Shape, settings: Settings) -> int:
    named = None if settings.dtype == "fastest" else settings.dtype
    return 4 if (named or shape.dtype) == "float32" else 2
