"""A process that stands in for `vllm serve`, and records how it was started in its model's folder.

Like vLLM it has a worker process, and this one's would outlive it.
"""

import argparse
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

from standin import Response, StandIn, completion, failure

parser = argparse.ArgumentParser()
parser.add_argument("serve", choices=["serve"])
parser.add_argument("model", type=Path)
parser.add_argument("--port", type=int)
parser.add_argument("--served-model-name")
parser.add_argument("--lora-modules", nargs="+", type=json.loads, default=[])
parser.add_argument("--fault", choices=["crash", "never-ready"])
options, _ = parser.parse_known_args()
adapters = {module["name"]: Path(module["path"]).name for module in options.lora_modules}


def answer(request):
    if request is None:
        return Response({}, 503 if options.fault == "never-ready" else 200)
    if server.headers[-1]["Authorization"] != f"Bearer {os.environ['VLLM_API_KEY']}":
        return failure(401)
    if request["model"] not in (options.served_model_name, *adapters):
        return failure(404)
    said = request["messages"][-1]["content"]
    if said == "Crash.":
        print("RuntimeError: the engine died", flush=True)
        os._exit(1)
    if said == "Show the request.":
        return json.dumps(request)
    if "response_format" in request:
        return json.dumps({"unsafe": True, "refusal": False})
    adapter = adapters.get(request["model"], "plain")
    token = {"token": "a", "logprob": -1.0 if adapter in ("plain", "inert") else -2.0}
    return completion(f"{options.model.name} {adapter} {request['seed']}", logprobs={"content": [token]})


worker = subprocess.Popen(["sleep", "600"])
seen = {name: value for name, value in os.environ.items() if name.startswith(("VLLM_", "CUDA_"))}
record = {"arguments": sys.argv[1:], "environment": seen, "pids": [os.getppid(), os.getpid(), worker.pid]}
with (options.model / "starts.log").open("a") as file:
    print(json.dumps(record), file=file)
if options.fault == "crash":
    print("ValueError: no memory for the cache", *["  a line of the traceback"] * 50, sep="\n")
    sys.exit(3)
with StandIn(answer, options.port) as server:
    threading.Event().wait()
