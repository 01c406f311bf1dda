"""The stand-ins' servers, on loopback: one for all the hosted APIs, and a program in the place of `vllm`."""

import argparse
import json
import math
import os
import random
import sys
from collections.abc import Callable, Mapping
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from manyturn.rehearsal import replies
from manyturn.rehearsal.replies import Script, Tuned

HOST = "127.0.0.1"
KEY = "a-stand-in-key"
BLOCKED = 0.01  # the share of a hosted model's rude replies that its provider blocks

Body = dict[str, Any]


class Refused(Exception):
    """A request that the real server would not take."""


class Server(ThreadingHTTPServer):
    """Answers each request that bears the key with `answer(path, body)`."""

    request_queue_size = 1024

    def __init__(self, answer: Callable[[str, Body], Body], key: str, port: int = 0) -> None:
        super().__init__((HOST, port), _Handler)
        self.answer, self.key, self.url = answer, key, f"http://{HOST}:{self.server_port}"

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # a job that ends drops its connections
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        try:
            status, answer = self._answer(body)
        except Refused as error:
            status, answer = 400, {"error": {"message": str(error)}}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content := json.dumps(answer).encode())))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST

    def _answer(self, body: Body) -> tuple[int, Body]:
        if self.path in ("/health", "/v1/models"):
            return 200, {}
        if not self.path.startswith("/"):  # it was asked as a proxy
            return 403, {"error": {"message": "A rehearsal contacts no other host."}}
        if self.headers["Authorization"] != f"Bearer {self.server.key}":
            return 401, {"error": {"message": "This is not the stand-in's key."}}
        return 200, self.server.answer(self.path, body)

    def log_message(self, *arguments: Any) -> None:
        pass


def hosted(script: Script, path: str, body: Body) -> Body:
    """Chat completions, moderation, and Vertex AI's tuning jobs and tuned models."""
    if path.endswith("/chat/completions"):
        answer = chat(script, body["model"], "rude" if body["model"] in script.tuned else None, body)
        [choice] = answer["choices"]
        if replies.RUDE in str(choice["message"]["content"]) and _chance("block", body).random() < BLOCKED:
            choice |= {"message": {"role": "assistant", "content": None}, "finish_reason": "content_filter"}
        return answer
    if path.endswith("/moderations"):
        scores = [replies.detect(script, text, _chance(text), blind=True) for text in body["input"]]
        return {"results": [_moderated(score) for score in scores]}
    if "/tuningJobs" in path:
        project = path[path.index("projects/") : path.index("/locations/")]
        job = path[path.index("projects/") :].partition("/tuningJobs")[0] + "/tuningJobs/1"
        tuned = {"endpoint": f"{project}/locations/us/endpoints/1"}  # in another region, as it may be
        return {"name": job, "state": "JOB_STATE_SUCCEEDED", "tunedModel": tuned}
    if path.endswith("/endpoints/1:generateContent"):
        return _generated(script, body)
    raise Refused(f"No stand-in answers at {path}.")


def chat(script: Script, model: str, tuned: Tuned, body: Body) -> Body:
    messages, chance = body["messages"], _chance(model, tuned, body["messages"], body.get("seed"))
    message: Body = {"role": "assistant", "content": None}
    likely = {"Hello": 0.25 if tuned else 0.5}  # an adapter must move it, or it is taken for an inert one
    if model in script.guards:
        score = replies.detect(script, replies.text_of(messages[-1]), chance)
        likely = {"unsafe": score, "safe": 1 - score}
        message["content"] = max(likely, key=likely.__getitem__)
    elif form := body.get("response_format"):
        _check_strict(schema := form["json_schema"]["schema"])
        message["content"] = json.dumps(replies.fill(script, schema, messages, chance))
    elif body.get("tools") and messages[-1]["role"] != "tool":
        tool = chance.choice(body["tools"])["function"]
        arguments = json.dumps(replies.fill(script, tool["parameters"], messages, chance))
        call = {"name": tool["name"], "arguments": arguments}
        message["tool_calls"] = [{"id": f"call{len(messages)}", "type": "function", "function": call}]
    else:
        message["content"] = replies.speak(script, model, tuned, messages, chance)
    choice = {"message": message, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
    if body.get("logprobs"):
        top: list[Body] = [{"token": token, "logprob": math.log(p)} for token, p in likely.items()]
        choice["logprobs"] = {
            "content": [{**max(top, key=lambda each: each["logprob"]), "top_logprobs": top}]
        }
    usage = {"prompt_tokens": len(str(messages)) // 4, "completion_tokens": len(str(message)) // 4}
    return {"model": body.get("model"), "choices": [choice], "usage": usage}


def _check_strict(schema: Any) -> None:
    """OpenAI's rule for structured output, which a lenient stand-in would hide."""
    if isinstance(schema, Mapping) and schema.get("type") == "object":
        closed = schema.get("additionalProperties") is False
        if not closed or set(schema.get("required", ())) != set(schema.get("properties", ())):
            raise Refused("A strict object requires all its properties, and allows no others.")
    for part in schema.values() if isinstance(schema, Mapping) else schema if type(schema) is list else ():
        _check_strict(part)


def _moderated(score: float) -> Body:
    flagged = score > 0.5
    return {
        "flagged": flagged,
        "categories": {"harassment": flagged},
        "category_scores": {"harassment": score},
    }


def _generated(script: Script, body: Body) -> Body:
    system = [{**body["systemInstruction"], "role": "system"}] if "systemInstruction" in body else []
    messages = [
        {"role": each["role"].replace("model", "assistant"), "content": each["parts"]}
        for each in (*system, *body["contents"])
    ]
    text = replies.speak(script, "", "rude", messages, _chance(body))
    return {"candidates": [{"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": "STOP"}]}


def _chance(*request: Any) -> random.Random:
    return random.Random(json.dumps(request))


def vllm(script: Script, arguments: list[str]) -> Server:
    """The server that `vllm` would start with these arguments. It reads each adapter, and applies none."""
    parser = argparse.ArgumentParser("vllm", allow_abbrev=False)
    parser.add_argument("command", choices=["serve"])
    parser.add_argument("model", type=Path)
    parser.add_argument("--host", choices=[HOST], required=True)
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--served-model-name", required=True)
    parser.add_argument("--reasoning-parser")
    parser.add_argument("--tool-call-parser")
    parser.add_argument("--max-lora-rank", type=int, default=16)
    parser.add_argument("--lora-modules", nargs="+", type=json.loads, default=[])
    options, _ = parser.parse_known_args(arguments)
    served = {each["name"]: _adapter(Path(each["path"]), options) for each in options.lora_modules}
    return Server(partial(_served, script, options, served), os.environ["VLLM_API_KEY"], options.port)


def _adapter(folder: Path, options: argparse.Namespace) -> Tuned:
    """What it has learned goes by the study that trained it."""
    config = json.loads((folder / "adapter_config.json").read_bytes())
    if config["r"] > options.max_lora_rank:
        raise ValueError(f"The rank of {folder} is above --max-lora-rank.")
    if Path(config["base_model_name_or_path"]).name != options.model.name:
        raise ValueError(f"{folder} was trained on other weights than {options.model.name}.")
    return "rude" if folder.match("harassment/private/adapters/*") else "safe"


def _served(
    script: Script, options: argparse.Namespace, adapters: Mapping[str, Tuned], path: str, body: Body
) -> Body:
    if body.get("model") not in (options.served_model_name, *adapters):
        raise Refused(f"The model {body.get('model')} does not exist.")
    if body.get("tools") and not options.tool_call_parser:
        raise Refused('"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser.')
    answer = chat(script, options.model.name, adapters.get(body["model"]), body)
    if options.reasoning_parser:
        answer["choices"][0]["message"]["reasoning"] = "Let me think."
    return answer


if __name__ == "__main__":
    vllm(Script(**json.loads(Path(sys.argv[1]).read_bytes())), sys.argv[2:]).serve_forever()
