import json
import re
import signal
import socket
import subprocess
import sys

import httpx
import pytest

from tests.server.running import EN_DE, PATIENCE
from tests.toy_translator import save_toy_translator
from vanilla_cli.main import main
from vanilla_cli.serve_command import by_model


def test_the_command_serves_its_models_and_ends_cleanly_on_sigterm(tmp_path, monkeypatch):
    (tmp_path / "terms.csv").write_text("en,de\ndog,Wauwau\n")
    (tmp_path / "memory.csv").write_text("en,de\nHello.,Servus.\n")
    save_toy_translator(toy := tmp_path / "toy")
    config = json.loads((toy / "config.json").read_text())
    (toy / "config.json").write_text(json.dumps(config | {"target_lang": None}))
    monkeypatch.setenv("VANILLA_API_KEY", "secret")
    arguments = ["--model", "bundled", "--glossary", tmp_path / "terms.csv", "--memory", tmp_path / "memory.csv"]
    arguments += ["--model", toy, "--target-lang", "fr", "--port", "0"]
    command = [sys.executable, "-m", "vanilla_cli", "serve", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            line = next(line for line in process.stderr if line.startswith("Translating"))
            url = re.fullmatch(r"Translating en to de, en to fr at (http://127\.0\.0\.1:\d+)\n", line)[1]
            with httpx.Client(base_url=url, timeout=PATIENCE, trust_env=False) as client:
                fields = {"q": ["I have a dog.", "Hello."], "api_key": "secret", **EN_DE}
                german, french = (client.post("/translate", json=fields | {"target": to}).json() for to in ("de", "fr"))
                assert german["translatedText"] == ["Ich habe einen Wauwau.", "Servus."]
                assert not re.search("Wauwau|Servus", " ".join(french["translatedText"]))
                assert client.post("/translate", json=fields | {"api_key": "wrong"}).status_code == 403
                process.send_signal(signal.SIGTERM)
                assert process.wait(PATIENCE) == 0
        finally:
            process.kill()


def test_with_one_model_the_order_of_options_does_not_matter():
    given = [("memory", ["a"]), ("model", ["m"]), ("memory", ["b"]), ("glossary", "g")]
    assert by_model(given) == [{"model": ["m"], "memory": ["a", "b"], "glossary": "g"}]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--glossary", "g", "--model", "a", "--model", "b"], "put --glossary after a --model"),
        (["--model", "a", "b", "--memory", "m"], "put --memory after a --model"),
        (["--glossary", "a", "--glossary", "b"], "given twice"),
        (["--model", ""], "--model is empty"),
        (["--api-key", ""], "key is empty"),
        (["--port", "70000"], "0 to 65535"),
        (["--model", "bundled", "bundled"], "Two models"),
        (["--target-lang", "fr"], "Cannot translate into 'fr'. This model translates en to de"),
        (["--protect", "(", "--port", "0"], "'('"),
        (["--port", "TAKEN"], "Choose another --host or --port"),
    ],
)
def test_a_mistake_exits_2(arguments, message, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SystemExit) as stopped:
        main(["serve", *(one.replace("TAKEN", str(taken.getsockname()[1])) for one in arguments)])
    assert stopped.value.code == 2 and message in capsys.readouterr().err
