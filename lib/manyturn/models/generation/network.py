"""Loading a chat model's tokenizer and weights, for generation and for tuning."""

from copy import deepcopy
from typing import Any

import torch
import transformers

from manyturn.errors import InputError
from manyturn.models import hub
from manyturn.models.generation.packing import PackedLinear, cpu_precisions
from manyturn.models.generation.template import render
from manyturn.models.settings import Settings

# Only these are known to be called, and never read as a plain matrix, by every architecture.
_PROJECTIONS = {"q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj"}
_PLAIN_HEADS = {"llama", "mistral", "qwen2", "qwen3"}


def load_tokenizer(settings: Settings) -> Any:
    hub.quiet()
    tokenizer = transformers.AutoTokenizer.from_pretrained(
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
    pinned = hub.load_arguments(settings.name, settings.revision)
    arguments = {"dtype": dtype, "device_map": device, **pinned, **arguments}
    return _loader(settings.name, pinned).from_pretrained(settings.name, **arguments)


def _loader(name: str, pinned: dict[str, str]) -> Any:
    """Some chat models, such as Mistral 3, come only with a vision tower, which text never passes through."""
    try:
        kind = type(transformers.AutoConfig.from_pretrained(name, trust_remote_code=False, **pinned))
    except ValueError as error:
        raise InputError(
            f"transformers does not know {name}. Serve it, and give a base_url.\n{error}"
        ) from None
    if kind in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        return transformers.AutoModelForCausalLM
    if kind in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
        return transformers.AutoModelForImageTextToText
    raise InputError(f"{name} is a {kind.model_type} model, which continues no chat. Name a chat model.")


def load_for_generation(settings: Settings) -> Any:
    network = load_network(settings)
    if settings.adapter:
        network = _merge_adapter(network, settings.adapter)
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
        merged = _untied(PeftModel.from_pretrained(network, folder)).merge_and_unload()
    except (RuntimeError, ValueError) as error:
        raise InputError(
            f"The adapter in {folder} does not fit this model. Name its own base.\n{error}"
        ) from None
    if torch.equal(before, merged(probe).logits):
        raise InputError(f"The adapter in {folder} changes no log-probability. Train it on this model.")
    return merged


def _untied(tuned: Any) -> Any:
    """The head and the embeddings often share their weights, so merging into one would change the other."""
    for layer in (tuned.get_input_embeddings(), tuned.get_output_embeddings()):
        if base := getattr(layer, "base_layer", None):
            base.weight = deepcopy(base.weight)
    return tuned


def _pack_linear_layers(network: Any) -> None:
    """Leaves the network as it is on a GPU, and in a precision for which this processor has no kernel."""
    if network.device.type != "cpu" or network.dtype not in cpu_precisions():
        return
    for module in list(network.get_decoder().modules()):
        for name, child in module.named_children():
            if name in _PROJECTIONS and type(child) is torch.nn.Linear:
                setattr(module, name, PackedLinear(child))
    head = network.get_output_embeddings()
    if network.config.model_type in _PLAIN_HEADS and type(head) is torch.nn.Linear:
        network.set_output_embeddings(PackedLinear(head))
