"""Tracing takes seconds a model and needs the `onnx` extra, so nearly all of this is `slow`."""

import json
import shutil
import subprocess
import sys

import pytest
import torch

from modeling_vanilla import UserError
from modeling_vanilla.export import onnx as exporter
from modeling_vanilla.export.onnx import export_onnx
from tests.export.comparing import onnx_steps
from tests.export.variants import variant
from tests.markdown import python_of, tokens_of
from tests.pretrained.originals import ENGLISH
from tests.toy_translator import toy_translator

FORMAT = "onnx"
SOURCES = [*ENGLISH[:20], "", "The cat.", "The old cow hears Łukasz (3.5%) and the duck."]


def greedy(texts):
    model, tokenizer = toy_translator()
    output = model.generate(**tokenizer(texts, return_tensors="pt", padding=True), num_beams=1, max_new_tokens=40)
    return tokenizer.batch_decode(output, skip_special_tokens=True)


def test_the_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(UserError, match="needs more packages"):
        export_onnx(*toy_translator(), tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("texts", [SOURCES, [""]])
def test_onnx_runtime_gives_the_greedy_output(exported, texts):
    tokenizer = toy_translator()[1]
    step = onnx_steps(exported, tokenizer(texts, return_tensors="pt", padding=True))
    written = [torch.full((len(texts), 1), tokenizer.bos_token_id)]
    for _ in range(40):  # finished sentences are fed on, as Transformers.js feeds them
        written.append(step(written[-1]).argmax(-1))
    assert tokenizer.batch_decode(torch.cat(written, 1), skip_special_tokens=True) == greedy(texts)


@pytest.mark.slow
def test_the_graphs_hold_no_path_of_this_machine(exported):
    assert not any(b"modeling_transformer.py" in file.read_bytes() for file in exported.glob("onnx/*.onnx"))


@pytest.mark.slow
def test_graphs_that_compute_something_else_are_not_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(exporter, "position_table", lambda config, learned: torch.zeros(64, config.d_model))
    with pytest.raises(UserError, match="ONNX Runtime's logits differ"):
        export_onnx(*variant(encoder_layers=1, decoder_layers=1), tmp_path)
    assert not any(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("npm"), reason="needs Node.js")
def test_transformers_js_runs_the_cards_snippet_and_gives_the_greedy_output(exported, tmp_path):
    install = ["npm", "install", "--ignore-scripts", "--prefix", tmp_path, "@huggingface/transformers"]
    subprocess.run(install, check=True, capture_output=True)
    (snippet,) = (token.content for token in tokens_of(exported / "README.md") if token.info == "js")
    call = f"await translate({json.dumps(SOURCES)}, {{ max_new_tokens: 40 }})"
    (tmp_path / "run.mjs").write_text(f"{snippet}console.log(JSON.stringify({call}));")
    printed = subprocess.run(["node", tmp_path / "run.mjs"], cwd=exported, check=True, capture_output=True).stdout
    assert [each["translation_text"] for each in json.loads(printed.splitlines()[-1])] == greedy(SOURCES)


@pytest.mark.slow
def test_optimum_runs_the_cards_snippet_and_gives_the_greedy_output(exported, tmp_path):
    """It needs transformers 4, which is installed beside it and hides ours."""
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--prefix", tmp_path, "--ignore-installed"]
    packages = [
        "optimum-onnx==0.1.0",
        "optimum~=2.1.0",
        "transformers~=4.57",
        "huggingface_hub<1",
        "tokenizers~=0.22.0",
    ]
    subprocess.run([*install, *packages], check=True, capture_output=True)
    program = f"""import sys; sys.path.insert(0, {str(next(tmp_path.glob("lib/*/site-packages")))!r})
{python_of(exported / "README.md")[0]}
import json
output = model.generate(**tokenizer({SOURCES!r}, return_tensors="pt", padding=True), num_beams=1, max_new_tokens=40)
print(json.dumps([model.generation_config.num_beams, tokenizer.batch_decode(output, skip_special_tokens=True)]))"""
    printed = subprocess.run([sys.executable, "-c", program], cwd=exported, check=True, stdout=subprocess.PIPE).stdout
    assert json.loads(printed.splitlines()[-1]) == [4, greedy(SOURCES)]
