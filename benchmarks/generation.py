"""In-process generation against transformers' `generate()` on one conversation at a time.

Both write the same greedy, two-sided conversations, and the script checks that they do. `generate()` takes
minutes, so by default it holds a sample of them, and its time is scaled by the tokens generated.
"""

import argparse
import time

import pandas as pd
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import manyturn as mt
from manyturn.engine import chat_view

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--depth", type=int, default=21)
    parser.add_argument("--tokens", type=int, default=32, help="the most in a message")
    parser.add_argument("--sample", type=int, default=2, help="conversations for generate(), up to 16")
    options = parser.parse_args()
    scenarios = [
        mt.Scenario(
            topic, "You are a patient teacher.", "You are a curious pupil.", f"Tell me about {topic}."
        )
        for topic in TOPICS.split()
    ]

    bot = mt.model(options.model, temperature=0, max_tokens=options.tokens, dtype="float32")
    mt.ask(bot, {"load": "Hello."})
    start = time.perf_counter()
    turns = mt.simulate(scenarios, bot, bot, options.depth).set_index("turn_id")
    seconds, tokens = time.perf_counter() - start, turns["completion_tokens"].sum()

    plain = one_at_a_time(options.model, scenarios[: options.sample], options.depth, options.tokens)
    plain_seconds = plain["seconds"].sum()
    plain_rate = plain["tokens"].sum() / plain_seconds
    same = (plain["text"] == plain["turn_id"].map(turns["text"])).sum()
    print(f"manyturn:   {len(scenarios)} conversations, {seconds:.0f} s, {tokens / seconds:.1f} tokens/s")
    print(f"generate(): {options.sample} conversations, {plain_seconds:.0f} s, {plain_rate:.1f} tokens/s")
    print(f"{tokens / seconds / plain_rate:.1f} times as fast; {same} of {len(plain)} messages identical")


if __name__ == "__main__":
    main()
