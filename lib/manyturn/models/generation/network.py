"""Loading a chat model's tokenizer and weights, for generation and for tuning."""

from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from manyturn.errors import InputError
from manyturn.models import hub
from manyturn.models.generation.template import render
from manyturn.models.settings import Settings


def load_tokenizer(settings: Settings) -> Any:
    hub.quiet()
    tokenizer = AutoTokenizer.from_pretrained(
        settings.name, **hub.load_arguments(settings.name, settings.revision)
    )
    if not tokenizer.chat_template:
        raise InputError(f"{settings.name} has no chat template. Name an instruction-tuned chat model.")
    return tokenizer


def check_system_prompt(settings: Settings, *, tuned: bool) -> None:
    """Loads no weights. Some templates drop it only when the assistant speaks last, as in tuning."""
    tokenizer = load_tokenizer(settings)
    chat = [{"role": role, "content": f"The {role} message."} for role in ("system", "user", "assistant")]
    render(tokenizer, chat[:-1], settings, add_generation_prompt=True)
    if tuned:
        render(tokenizer, chat, settings, add_generation_prompt=False)


def load_network(settings: Settings, **arguments: Any) -> Any:
    """The weights on their device, without the adapter."""
    hub.quiet()
    device = settings.device or ("cuda" if torch.cuda.is_available() else "cpu")
    # Most processors have no fast arithmetic in 16 bits.
    dtype = settings.dtype or ("float32" if device == "cpu" else "auto")
    arguments = {"dtype": dtype, "device_map": device, **arguments}
    return AutoModelForCausalLM.from_pretrained(
        settings.name, **hub.load_arguments(settings.name, settings.revision), **arguments
    )


def load_for_generation(settings: Settings) -> Any:
    network = load_network(settings)
    if settings.adapter:
        network = _merge_adapter(network, settings.adapter)
    if (
        network.device.type == "cpu"
        and network.dtype == torch.float32
        and torch.backends.mkldnn.is_available()
    ):
        _pack_linear_layers(network)
    return network.eval().requires_grad_(False)


@torch.no_grad()
def _merge_adapter(network: Any, folder: str) -> Any:
    """An adapter that loads but does nothing would pass the base model off as the tuned one."""
    hub.import_bitsandbytes()
    from peft import PeftModel

    probe = torch.arange(8, device=network.device)[None]
    before = network(probe).logits
    try:
        merged = PeftModel.from_pretrained(network, folder).merge_and_unload()
    except (RuntimeError, ValueError) as error:
        raise InputError(
            f"The adapter in {folder} does not fit this model. Name its own base.\n{error}"
        ) from None
    if torch.equal(before, merged(probe).logits):
        raise InputError(f"The adapter in {folder} changes no log-probability. Train it on this model.")
    return merged


class _PackedLinear(torch.nn.Module):
    """A linear layer whose weights are laid out once for the CPU's kernels, and not again at every step.

    At the batch sizes of decoding, that layout is about a third of a matrix product's time.
    """

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), 32)
        self.bias = linear.bias

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(inputs, self.packed, self.bias, "none", [], "")


def _pack_linear_layers(network: Any) -> None:
    # Only these are known to be called, and never read as a plain matrix, by every architecture.
    names = {"q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj"}
    for module in list(network.modules()):
        for name, child in module.named_children():
            if name in names and type(child) is torch.nn.Linear:
                setattr(module, name, _PackedLinear(child))
    head = network.get_output_embeddings()
    if network.config.model_type in ("llama", "mistral", "qwen2", "qwen3") and type(head) is torch.nn.Linear:
        network.set_output_embeddings(_PackedLinear(head))
