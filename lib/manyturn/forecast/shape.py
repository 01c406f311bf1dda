"""A transformer's size, by arithmetic on its config.json: building the network would need torch."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import AliasChoices, Field

Size = Annotated[int, Field(strict=True, gt=0, lt=2**31)]
SizeOrZero = Annotated[int, Field(strict=True, ge=0, lt=2**31)]
FOUR_BIT = 0.53  # bytes a weight, with its share of its block's scale


def _named(*keys: str, **options: Any) -> Any:
    return Field(validation_alias=AliasChoices(*keys), **options)


class Quantisation(pydantic.BaseModel):
    quant_method: str = ""
    bits: Size = 16
    load_in_4bit: bool = False


class Shape(pydantic.BaseModel):
    """Norms, biases and routers are left out, as they are under a hundredth of any large model."""

    width: Size = _named("hidden_size")
    layers: Annotated[Size, Field(le=1000)] = _named("num_hidden_layers")
    heads: Size = _named("num_attention_heads")
    key_heads: SizeOrZero = _named("num_key_value_heads", default=0)
    head_dim: SizeOrZero = 0
    inner: Size = _named("intermediate_size_mlp", "intermediate_size")
    vocabulary: Size = _named("vocab_size")
    tied: bool = _named("tie_word_embeddings", default=False)
    context: Size = _named("max_position_embeddings")
    experts: SizeOrZero = _named("num_experts", "num_local_experts", "n_routed_experts", default=0)
    chosen: Size = _named("num_experts_per_tok", "top_k_experts", default=1)
    expert_inner: Size = _named("moe_intermediate_size", "intermediate_size")
    shared_expert_intermediate_size: SizeOrZero = 0
    n_shared_experts: SizeOrZero = 0
    enable_moe_block: bool = False  # Gemma 4 has its experts beside a plain block
    layer_types: list[Literal["full_attention", "sliding_attention", "chunked_attention"]] = []
    sliding_window: SizeOrZero = 0
    kv_lora_rank: None = None  # latent attention keeps a cache of another form
    dtype: str = _named("dtype", "torch_dtype", default="bfloat16")
    quantisation: Quantisation = _named("quantization_config", default=Quantisation())
    vision: float = 0  # weights

    @classmethod
    def of(cls, config: Any) -> Self:
        """Raises ValueError for an architecture that this arithmetic does not describe."""
        if not isinstance(config, Mapping):
            raise ValueError("not a config")
        text, vision = (_section(config, name) for name in ("text_config", "vision_config"))
        tower = _Tower.model_validate(vision)
        given = {key: value for part in (config, text) for key, value in part.items() if value is not None}
        return cls.model_validate(given | {"vision": 12 * tower.hidden_size**2 * tower.num_hidden_layers})

    @property
    def queries(self) -> int:
        return self.heads * (self.head_dim or self.width // self.heads)

    @property
    def keys(self) -> int:
        return self.queries // self.heads * (self.key_heads or self.heads)

    @property
    def dense_inner(self) -> int:
        """The width of the feed-forward block that every token passes through."""
        if not self.experts or self.enable_moe_block:
            return self.inner
        return self.shared_expert_intermediate_size + self.n_shared_experts * self.expert_inner

    @property
    def projections(self) -> dict[str, tuple[int, int]]:
        """The inputs and outputs of each of a layer's linear modules."""
        width, inner = self.width, self.dense_inner
        attention = {"q_proj": (width, self.queries), "o_proj": (self.queries, width)}
        attention |= dict.fromkeys(["k_proj", "v_proj"], (width, self.keys))
        dense = {"gate_proj": (width, inner), "up_proj": (width, inner), "down_proj": (inner, width)}
        return attention | dense if inner else attention

    def weights(self, plain: float, linear: float = 0, experts: float = 0) -> float:
        """Their bytes, at `plain` bytes a weight, or as given for the linear modules and the experts."""
        embeddings = self.vocabulary * self.width * (1 if self.tied else 2)
        in_linear = sum(inputs * outputs for inputs, outputs in self.projections.values())
        in_experts = self.experts * 3 * self.width * self.expert_inner
        layer = in_linear * (linear or plain) + in_experts * (experts or plain)
        return (embeddings + self.vision) * plain + self.layers * layer

    def stored_weights(self, plain: float) -> float:
        """Their bytes, as the checkpoint quantises them. A method that is not known here saves nothing."""
        stored = self.quantisation
        if stored.quant_method == "mxfp4":
            return self.weights(plain, experts=FOUR_BIT)
        if stored.load_in_4bit:
            return self.weights(plain, linear=FOUR_BIT)
        each = 1 if stored.quant_method == "fp8" else min(plain, stored.bits / 4 * FOUR_BIT)
        return self.weights(plain, each, each) if stored.quant_method else self.weights(plain)

    def cache(self, tokens: int, size: float, gpus: int = 1) -> float:
        """Bytes of one conversation's keys and values on each GPU. A head is never split among them."""
        sliding = self.layer_types.count("sliding_attention") if self.sliding_window else 0
        kept = (self.layers - sliding) * tokens + sliding * min(tokens, self.sliding_window)
        return 2 * kept * self.keys * size / min(gpus, self.key_heads or self.heads)


class _Tower(pydantic.BaseModel):
    hidden_size: SizeOrZero = 0
    num_hidden_layers: SizeOrZero = 0


def _section(config: Mapping[str, Any], name: str) -> Mapping[str, Any]:
    return section if isinstance(section := config.get(name), Mapping) else {}
