"""The README's example and an over-long prompt, on a real llama.cpp server and a real Ollama.

micromamba create -p servers -c conda-forge "llama.cpp=*=cpu*" "ollama=*=cpu*"
PATH=$PWD/servers/bin:$PATH python -m benchmarks.real_servers [CONTEXT]

Ollama converts SmolLM2-135M-Instruct to GGUF for both. The model has no skill: this shows only that the calls work.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from huggingface_hub import snapshot_download

MODEL, CONTEXT = "HuggingFaceTB/SmolLM2-135M-Instruct", int(sys.argv[1]) if sys.argv[1:] else 4096
THREADS = os.environ.get("OMP_NUM_THREADS", str(os.cpu_count()))
EXAMPLE = Path(__file__).parents[1] / "examples" / "question.json"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def serving(command: list[str], port: int, folder: Path, **variables: str) -> Iterator[None]:
    with (folder / f"{command[0]}.log").open("w") as log:
        server = subprocess.Popen(command, env=os.environ | variables, stdout=log, stderr=log)
    try:
        while server.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.2)
        yield
    finally:
        server.terminate()
        server.wait()


def convert(folder: Path, **variables: str) -> Path:
    """Into the running Ollama, as `smol`. Gives the GGUF file."""
    source = folder / "source"
    shutil.copytree(snapshot_download(MODEL, allow_patterns=["*.json", "*.safetensors", "*.txt"]), source)
    (source / "Modelfile").write_text(f"FROM .\nPARAMETER num_thread {THREADS}\nPARAMETER num_ctx {CONTEXT}\n")
    subprocess.run(
        ["ollama", "create", "smol"], cwd=source, env=os.environ | variables, check=True, capture_output=True
    )
    [manifest] = (folder / "models" / "manifests").rglob("latest")
    [weights] = (one for one in json.loads(manifest.read_text())["layers"] if one["mediaType"].endswith(".model"))
    return folder / "models" / "blobs" / weights["digest"].replace(":", "-")


def over_long(folder: Path) -> Path:
    """About 8,000 tokens."""
    question = json.loads(EXAMPLE.read_text())
    filler = " ".join(f"On day {day} the council spoke of parking and street lights." for day in range(60))
    question["evidence"] = [f"Report {number}. {filler}" for number in range(9)]
    (folder / "long.json").write_text(json.dumps(question))
    return folder / "long.json"


def trial(name: str, model: str, folder: Path, **variables: str) -> bool:
    """The example must complete, and the long prompt must be fitted or refused."""
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_API_KEY")}
    environment |= variables | {"DELPHIC_HOME": str(folder / name)}
    passed = True
    for case, arguments in ("example", [EXAMPLE]), ("over-long", [over_long(folder), "--preset", "cot"]):
        began = time.monotonic()
        command = [sys.executable, "-m", "delphic", "forecast", *arguments, "--model", model, "--json"]
        ran = subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True)
        if ran.returncode:
            outcome = f"refused: {ran.stderr.strip()}"
            passed &= case == "over-long" and "context" in ran.stderr
        else:
            forecast = json.loads(ran.stdout)
            outcome = f"{len(forecast['panel'])} answers, {forecast['usage']}, notes {forecast['notes']}"
            passed &= case == "example" or "shortened" in ran.stderr
        print(f"{name}, {case}, {time.monotonic() - began:.0f} s: {outcome}", flush=True)
    return passed


def main() -> None:
    with tempfile.TemporaryDirectory() as made:
        folder, port = Path(made), free_port()
        host = f"127.0.0.1:{port}"
        own = {"OLLAMA_HOST": host, "OLLAMA_MODELS": str(folder / "models"), "HOME": made, "OLLAMA_NO_CLOUD": "1"}
        with serving(["ollama", "serve"], port, folder, **own):
            weights = convert(folder, **own)
            passed = [
                trial("Ollama", "ollama:smol", folder, OLLAMA_HOST=host),
                trial("Ollama as OpenAI", "openai:smol", folder, OPENAI_BASE_URL=f"http://{host}/v1"),
            ]
        # llama.cpp reads a prompt far more slowly at 16 bits.
        port, smaller = free_port(), folder / "q8.gguf"
        subprocess.run(["llama-quantize", weights, smaller, "Q8_0"], check=True, capture_output=True)
        options = "--host", "127.0.0.1", "--port", port, "--ctx-size", CONTEXT, "--threads", THREADS
        with serving(["llama-server", "--model", str(smaller), *map(str, options)], port, folder):
            passed.append(trial("llama.cpp", "openai:smol", folder, OPENAI_BASE_URL=f"http://127.0.0.1:{port}/v1"))
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
