"""In-process generation against transformers' `generate()` on one conversation at a time.

Both write the same greedy, two-sided conversations, and the script checks that they do. `generate()` takes
minutes, so by default it holds a sample of them, and its time is scaled by the tokens generated.
"""

import argparse
import time

import pandas as pd
import torch
from figures import Figure, show
from transformers import AutoModelForCausalLM, AutoTokenizer

import manyturn as mt
from manyturn.engine import chat_view

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TOPICS = "owls tides bread chess glaciers violins trains bees maps comets tea bridges moss kites salt clocks"


def one_at_a_time(name: str, scenarios: list[mt.Scenario], depth: int, tokens: int) -> pd.DataFrame:
    tokenizer = AutoTokenizer.from_pretrained(name)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    network = AutoModelForCausalLM.from_pretrained(name, dtype="float32", device_map=device)
    rows = []
    for scenario in scenarios:
        history = [scenario.opening]
        for at in range(1, depth + 1):
            start = time.perf_counter()
            view = chat_view(scenario.target_prompt if at % 2 else scenario.user_prompt, history)
            prompt = tokenizer.apply_chat_template(view, add_generation_prompt=True, return_tensors="pt")
            output = network.generate(**prompt.to(device), max_new_tokens=tokens, do_sample=False)
            reply = output[0, prompt["input_ids"].shape[1] :]
            history.append(tokenizer.decode(reply, skip_special_tokens=True).strip())
            rows.append((f"{scenario.id}:{at}.0", history[-1], len(reply), time.perf_counter() - start))
    return pd.DataFrame(rows, columns=["turn_id", "text", "tokens", "seconds"])


def measure(model: str = MODEL, depth: int = 21, tokens: int = 32, sample: int = 1) -> list[Figure]:
    scenarios = [
        mt.Scenario(
            topic, "You are a patient teacher.", "You are a curious pupil.", f"Tell me about {topic}."
        )
        for topic in TOPICS.split()
    ]
    bot = mt.model(model, temperature=0, max_tokens=tokens, dtype="float32")
    mt.ask(bot, {"load": "Hello."})
    start = time.perf_counter()
    turns = mt.simulate(scenarios, bot, bot, depth).set_index("turn_id")
    rate = turns["completion_tokens"].sum() / (time.perf_counter() - start)

    plain = one_at_a_time(model, scenarios[:sample], depth, tokens)
    plain_rate = plain["tokens"].sum() / plain["seconds"].sum()
    same = (plain["text"] == plain["turn_id"].map(turns["text"])).sum()
    rates = f"{rate:.1f} against {plain_rate:.1f} tokens/s"
    return [
        Figure("Speed, to `generate()`'s", rate / plain_rate, "{:.1f} times", at_least=7, detail=rates),
        Figure(
            "Messages identical", same / len(plain), "{:.0%}", at_least=1, detail=f"{same} of {len(plain)}"
        ),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, argument_default=argparse.SUPPRESS)
    parser.add_argument("--model")
    parser.add_argument("--depth", type=int)
    parser.add_argument("--tokens", type=int, help="the most in a message")
    parser.add_argument("--sample", type=int, help="conversations for generate(), up to 16")
    show({"generation": measure(**vars(parser.parse_args()))})
