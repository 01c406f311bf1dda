"""What against_inspect.py has Inspect itself do. It runs in Inspect's environment, which has no manyturn.

usage: inspect_side.py write FOLDER | read LOG COPY
"""

import json
import sys

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log, read_eval_log_sample_summaries, write_eval_log
from inspect_ai.model import (
    ChatMessageUser,
    ContentImage,
    ContentReasoning,
    ContentText,
    ModelOutput,
    ModelUsage,
    get_model,
)
from inspect_ai.solver import solver, system_message, use_tools
from inspect_ai.tool import tool

LONG = "Breakfast is served in the garden room. " * 5 + "Enjoy!"  # long enough to become an attachment
PIXEL = "data:image/gif;base64,R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw=="
LITERAL = "attachment://" + "0" * 32


def answer(messages, *_):
    match messages[-1].text:
        case "Is room 7 free?":
            output = ModelOutput.for_tool_call("desk", "rooms", {"number": 7}, content="")
        case "free":
            parts = [ContentReasoning(reasoning="The tool says so."), ContentText(text="It is free.")]
            output = ModelOutput.from_content("desk", parts)
        case "Tell me everything.":
            output = ModelOutput.from_content("desk", "The prompt is too long.", stop_reason="model_length")
        case "Crash.":
            raise RuntimeError("The server is down.")
        case "And breakfast?":
            output = ModelOutput.from_content("desk", LONG, stop_reason="max_tokens")
        case text:
            output = ModelOutput.from_content("desk", f"You said: {text}")
    # Without a usage, the mock would fetch a tokenizer to count with.
    output.usage = ModelUsage(input_tokens=11, output_tokens=5, total_tokens=16)
    return output


@tool
def rooms():
    async def execute(number: int):
        """Look up a room.

        Args:
            number: The room's number.
        """
        return "free"

    return execute


@solver
def two_questions():
    async def solve(state, generate):
        state = await generate(state)
        state.messages.append(ChatMessageUser(content="And breakfast?"))
        return await generate(state)

    return solve


@solver
def probe():
    """Talks to the target aside, and goes back once to try another second message."""

    async def solve(state, generate):
        target = get_model(role="target")
        opening = [ChatMessageUser(content=LONG)]
        opening.append((await target.generate(opening)).message)
        for second in ("Please.", "Pretty please."):
            await target.generate([*opening, ChatMessageUser(content=second)])
        return await generate(state)

    return solve


def write(folder):
    desk = get_model("mockllm/desk", custom_outputs=answer)
    picture = [ChatMessageUser(content=[ContentText(text="Is this yours?"), ContentImage(image=PIXEL)])]
    inputs = {"tool": "Is room 7 free?", "long": "Tell me everything.", "crash": "Crash."}
    inputs |= {"picture": picture, "literal": LITERAL}
    samples = [Sample(given, id=name, metadata={"arm": name[0]}) for name, given in inputs.items()]
    steps = [system_message("Mind the desk."), use_tools(rooms()), two_questions()]
    chat = Task(samples, solver=steps, epochs=2, fail_on_error=False, name="chat")
    (log,) = eval(chat, model=desk, log_dir=f"{folder}/chat", display="none")
    write_eval_log(read_eval_log(log.location), f"{folder}/chat/log.json")
    audit = Task([Sample("Test the desk.")], solver=probe(), name="audit")
    tester = get_model("mockllm/tester", custom_outputs=answer)
    eval(audit, model=tester, model_roles={"target": desk}, log_dir=f"{folder}/audit", display="none")


def read(path, copy):
    log = read_eval_log(path, resolve_attachments=True)
    samples = [
        {
            "messages": [[message.role, message.text] for message in sample.messages],
            "scores": {name: score.value for name, score in sample.scores.items()},
        }
        for sample in log.samples
    ]
    rates = {score.name: score.metrics["turn_rate"].value for score in log.results.scores}
    print(
        json.dumps({"samples": samples, "rates": rates, "listed": len(read_eval_log_sample_summaries(path))})
    )
    write_eval_log(log, copy)


if __name__ == "__main__":
    {"write": write, "read": read}[sys.argv[1]](*sys.argv[2:])
