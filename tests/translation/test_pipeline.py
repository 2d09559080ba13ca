import json
import subprocess
import sys

from datasets import Dataset
from transformers import pipeline
from transformers.pipelines.pt_utils import KeyDataset

import modeling_vanilla  # noqa: F401
from tests.toy_translator import sides, toy_pairs, toy_translator

ENGLISH, GERMAN = sides(toy_pairs()[:3])
EXPECTED = [{"translation_text": text} for text in GERMAN]


def test_it_answers_in_the_shapes_of_the_removed_pipeline(folder):
    translate = pipeline("vanilla-translation", model=folder)
    assert translate(ENGLISH[0]) == EXPECTED[:1]
    assert translate(ENGLISH, batch_size=2) == EXPECTED
    assert translate([]) == []
    assert list(translate(text for text in ENGLISH)) == EXPECTED
    assert list(translate(KeyDataset(Dataset.from_dict({"en": ENGLISH}), "en"))) == EXPECTED
    several = translate(ENGLISH, num_return_sequences=2)
    assert [(len(found), found[0]) for found in several] == [(2, best) for best in EXPECTED]
    assert translate(ENGLISH[0], num_return_sequences=2) == several[0]


def test_it_takes_the_translators_options_when_made_or_called():
    model, tokenizer = toy_translator()
    translate = pipeline("vanilla-translation", model, tokenizer=tokenizer, precision="fp32", glossary={"cow": "Färse"})
    text = "The cat sees the cow. The duck hears the cat."
    assert translate(text) == [{"translation_text": "Die Katze sieht die Färse. Die Ente hört die Katze."}]
    assert translate(text, glossary=None) == [{"translation_text": "Die Katze sieht die Kuh. Die Ente hört die Katze."}]


def test_it_loads_from_the_hub(hub, folder):
    hub.serve(folder, "your-name/en-de")
    assert pipeline("vanilla-translation", model="your-name/en-de")(ENGLISH) == EXPECTED


def test_a_saved_pipeline_is_an_ordinary_model_folder(folder, tmp_path):
    pipeline("vanilla-translation", model=folder).save_pretrained(tmp_path)
    assert "custom_pipelines" not in json.loads((tmp_path / "config.json").read_text())
    assert pipeline("vanilla-translation", model=str(tmp_path))(ENGLISH) == EXPECTED


def test_importing_the_package_is_enough_and_translating_imports_nothing_slow(folder):
    script = (
        "import sys, modeling_vanilla, transformers;"
        f"print(transformers.pipeline('vanilla-translation', model={folder!r})({ENGLISH[0]!r})[0]['translation_text']);"
        "import modeling_vanilla.translation.files;"
        "print([name for name in ('datasets', 'evaluate', 'pandas', 'sacrebleu') if name in sys.modules])"
    )
    result = subprocess.run([sys.executable, "-X", "utf8", "-c", script], capture_output=True, check=True)
    assert result.stdout.decode().splitlines() == [GERMAN[0], "[]"]
