"""Copies a trained model into the package, in 16 bits: python tools/bundle_model.py runs/tatoeba-en-de-final

Commit the result only when it is final: git keeps every version.
"""

import json
import shutil
import sys
from pathlib import Path

from safetensors.torch import load_file, save_file

from modeling_vanilla.pretrained.bundled import BUNDLED_MODEL

trained = Path(sys.argv[1])
for name in ("generation_config.json", "tokenizer.json", "tokenizer_config.json"):
    shutil.copyfile(trained / name, BUNDLED_MODEL / name)

# The config still says float32, which the weights become as they load: few CPUs are fast in float16.
config = json.loads((trained / "config.json").read_bytes())
del config["auto_map"]  # the code is the package's own
(BUNDLED_MODEL / "config.json").write_text(json.dumps(config, indent=2) + "\n")

weights = {name: weight.half() for name, weight in load_file(trained / "model.safetensors").items()}
save_file(weights, BUNDLED_MODEL / "model.safetensors", {"format": "pt"})
