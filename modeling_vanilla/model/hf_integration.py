"""What transformers needs from the model: its initial weights, saving, loading and resizing. None is in the paper.

Every saved folder gets a copy of this directory, so that `trust_remote_code=True` works without the package.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any, TypedDict

import torch
from torch import Tensor, nn
from transformers import PreTrainedConfig, PreTrainedModel
from transformers import initialization as init
from transformers.utils import PushToHubMixin

AUTO_MAP = {
    "AutoConfig": "configuration_transformer.VanillaConfig",
    "AutoModel": "modeling_transformer.VanillaModel",
    "AutoModelForSeq2SeqLM": "modeling_transformer.VanillaForConditionalGeneration",
}
MARKER = "configuration_transformer.py"  # written first, so a folder without it holds none of our code
# The files that only the first release's copy of the code had
RETIRED = """attention_kernels call dropout graphs inference loop memory outputs packed precision pretrained_model
    projection ranking rows search settings steering stepping remote_code"""
STOCK_MODULES = {nn.Linear, nn.LayerNorm, nn.Embedding, nn.Identity, nn.ModuleList}
# These put classes of their own into a model, and need none of them to load it again.
WRAPPERS = ("peft.", "bitsandbytes.", "torchao.", "deepspeed.", "transformers.", "torch.distributed.", "torch._dynamo.")
HUB_OPTIONS = {"cache_dir", "local_files_only", "token", "revision", "subfolder"}


def code_files() -> list[Path]:
    return [path for path in Path(__file__).parent.glob("*.py") if path.name != "__init__.py"]


def copy_code(folder: Path) -> None:
    """Replaces an earlier copy, but never a user's own file that happens to have a name such as `loss.py`."""
    files = sorted(code_files(), key=lambda path: path.name != MARKER)
    taken = [path.name for path in files if (folder / path.name).exists()]
    if taken and not (folder / MARKER).exists():
        raise FileExistsError(f"saving the model's code would replace {folder / taken[0]}. Save to another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for path in files:
        (folder / path.name).write_bytes(path.read_bytes())
    if taken and (folder / "remote_code.py").exists():
        for name in RETIRED.split():
            (folder / f"{name}.py").unlink(missing_ok=True)


def own_classes(model: nn.Module) -> list[str]:
    """The names of the classes in `model` that its user has written or put there."""
    kinds = {type(module) for module in model.modules()} - STOCK_MODULES
    ours = __name__.rpartition(".")[0] + "."
    return sorted(kind.__name__ for kind in kinds if not kind.__module__.startswith((ours, *WRAPPERS)))


def descendants(kind: Any) -> list[Any]:
    return [kind, *(descendant for child in kind.__subclasses__() for descendant in descendants(child))]


class PushesPrivately(PushToHubMixin):
    def push_to_hub(self, *args: Any, private: bool | None = None, **kwargs: Any) -> Any:
        """A model can repeat its training text, so a new repository is private unless `private=False`."""
        return super().push_to_hub(*args, private=private is not False, **kwargs)


class OutputOptions(TypedDict, total=False):
    output_attentions: bool | None
    output_hidden_states: bool | None


class TransformersModel(PushesPrivately, PreTrainedModel):
    base_model_prefix = "model"
    supports_gradient_checkpointing = True
    _no_split_modules = ["EncoderLayer", "DecoderLayer"]
    _skip_keys_device_placement = ["past_key_values", "cache", "maps"]
    _supports_sdpa = True
    _can_compile_fullgraph = True

    def _init_weights(self, module: nn.Module) -> None:
        """As in the authors' code, which draws W^Q, W^K and W^V as one Glorot matrix and so makes each smaller."""
        if isinstance(module, nn.Linear):
            name = next((name for name, candidate in self.named_modules() if candidate is module), "")
            init.xavier_uniform_(module.weight, gain=0.5**0.5 if name.endswith(("q_proj", "k_proj", "v_proj")) else 1)
        elif isinstance(module, nn.Embedding):
            init.normal_(module.weight, std=self.config.d_model**-0.5)
        elif isinstance(module, nn.LayerNorm):
            init.ones_(module.weight)
        if isinstance(module, nn.Linear | nn.LayerNorm) and module.bias is not None:
            init.zeros_(module.bias)

    def load_state_dict(self, state_dict: dict[str, Tensor], *args: Any, **kwargs: Any) -> Any:
        """A checkpoint stores a tied matrix under one name. Without this, Trainer reports the others as missing."""
        tied = {alias: state_dict[name] for alias, name in self.all_tied_weights_keys.items() if name in state_dict}
        return super().load_state_dict({**tied, **state_dict}, *args, **kwargs)

    def save_pretrained(self, save_directory: Any, *args: Any, **kwargs: Any) -> None:
        """Records the user's own classes. Matrices that have come apart, as PEFT leaves them, are saved untied."""
        self.config.own_classes, tied = own_classes(self), self.config.tie_word_embeddings
        if kwargs.get("push_to_hub"):
            kwargs["private"] = kwargs.get("private") is not False
        if self.has_come_apart():
            weights = kwargs.get("state_dict") or self.state_dict()
            kwargs["state_dict"] = {key: value.clone() for key, value in weights.items() if "shared." not in key}
            self.config.tie_word_embeddings = False
        try:
            super().save_pretrained(save_directory, *args, **kwargs)
        finally:
            self.config.tie_word_embeddings = tied
        for path in Path(save_directory).glob("model*.safetensors"):  # which only their owner could read
            with suppress(OSError):
                path.chmod((path.parent / MARKER).stat().st_mode)

    def has_come_apart(self) -> bool:
        weights = dict(self.named_parameters(remove_duplicate=False))
        pairs = [(weights.get(alias), weights.get(name)) for alias, name in self.all_tied_weights_keys.items()]
        apart = [(a, b) for a, b in pairs if a is not None and b is not None and a is not b]
        return any(not (a.is_meta or b.is_meta or torch.equal(a, b.to(a.device))) for a, b in apart)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        """A changed model never comes back as the plain one: it gets the subclass that saved it, or is refused."""
        source, saved = pretrained_model_name_or_path, {}
        if isinstance(kwargs.get("config"), PreTrainedConfig):
            saved = vars(kwargs["config"])
        elif source is not None:
            with suppress(OSError):  # transformers says what is wrong with the folder
                saved, _ = PreTrainedConfig.get_config_dict(source, **{k: kwargs[k] for k in HUB_OPTIONS & {*kwargs}})
        savers = {*(saved.get("architectures") or [])} - {name.split(".")[1] for name in AUTO_MAP.values()}
        if kwargs.pop("ignore_own_classes", False):
            saved, savers = {}, set()
        subclass = next((kind for kind in reversed(descendants(cls)) if kind.__name__ in savers), cls)
        loaded = super(TransformersModel, subclass).from_pretrained(source, *args, **kwargs)  # type: ignore[misc]
        model = loaded[0] if isinstance(loaded, tuple) else loaded
        present = {kind.__name__ for module in model.modules() for kind in type(module).__mro__}
        if missing := sorted({*saved.get("own_classes", savers)} - present):
            raise ValueError(
                f"{source} was saved from a model with your own {', '.join(missing)}, which would be left out. Load "
                "it in Python, after importing the subclass that builds it. For the weights alone, pass "
                "ignore_own_classes=True to the model's from_pretrained."
            )
        return loaded

    def asked_for(self, name: str, options: dict[str, Any]) -> bool:
        """An option such as `output_attentions`: the call decides, or else the config."""
        return getattr(self.config, name) if options.get(name) is None else options[name]


class VocabularyMixin(PreTrainedModel):
    """Finds and resizes the embeddings of a whole model, whether they are one matrix, two or three."""

    def get_input_embeddings(self) -> nn.Module:
        return self.base_model.encoder.embed_tokens  # and not `shared`, which is never called, so a hook would not be

    def set_input_embeddings(self, embeddings: nn.Module) -> None:
        self.base_model.encoder.embed_tokens = embeddings
        if self.config.tie_word_embeddings and not self.config.source_vocab_size:
            self.base_model.shared = self.base_model.decoder.embed_tokens = embeddings

    def resize_token_embeddings(
        self, new_num_tokens: int | None = None, pad_to_multiple_of: int | None = None, mean_resizing: bool = True
    ) -> nn.Module:
        """Resizes the joint vocabulary or, as in Marian, the source's if there are two."""
        if not isinstance(pad_to_multiple_of, int | None):
            raise ValueError(f"pad_to_multiple_of must be a whole number, not {pad_to_multiple_of!r}")
        size = len(self.base_model.encoder.embed_tokens.weight) if new_num_tokens is None else new_num_tokens
        size += -size % (pad_to_multiple_of or 1)
        resize(self.base_model.encoder.embed_tokens, size, mean_resizing)
        if self.config.source_vocab_size:
            self.config.source_vocab_size = size
        else:
            self.resize_target(size, mean_resizing)
        return self.get_input_embeddings()

    def resize_decoder_token_embeddings(self, new_num_tokens: int, mean_resizing: bool = True) -> nn.Embedding:
        """Resizes the target's vocabulary, in a model that has two."""
        if not self.config.source_vocab_size:
            raise ValueError("this model has one joint vocabulary: call resize_token_embeddings")
        self.resize_target(new_num_tokens, mean_resizing)
        return self.base_model.decoder.embed_tokens

    def resize_target(self, size: int, mean_resizing: bool) -> None:
        modules = self.base_model.decoder.embed_tokens, getattr(self.base_model, "shared", None)
        for module in filter(None, (*modules, self.get_output_embeddings())):
            resize(module, size, mean_resizing)
        self.config.vocab_size = self.vocab_size = size
        self.tie_weights()


@torch.no_grad()
def resize(module: Any, size: int, near_the_mean: bool) -> None:
    """In place, so that ties hold. A new token starts as the average one, or else as in a new model."""
    for parameter in module.parameters():
        new = parameter.new_zeros(max(0, size - len(parameter)), *parameter.shape[1:])
        if parameter.ndim == 2:
            new.normal_(std=parameter.shape[1] ** -0.5)
        new = parameter.mean(0) + 1e-4 * new if near_the_mean else new
        parameter.data, parameter.grad = torch.cat([parameter[:size], new]), None
    setattr(module, "num_embeddings" if isinstance(module, nn.Embedding) else "out_features", size)


def require_learned(positions: Tensor, config: Any) -> Tensor:
    """Past the end of the table, a lookup would fail obscurely on a CPU and take the process down on a GPU."""
    # Reading a value back is impossible while a graph is being recorded.
    recording = torch.compiler.is_compiling() or (positions.is_cuda and torch.cuda.is_current_stream_capturing())
    if not recording and (last := int(positions.max())) >= config.max_learned_positions:
        limit, length = config.position_limit, last + 1 - config.first_position
        raise ValueError(
            f"this model has learned positions for {limit:,} tokens, and a sequence has reached {length:,}. "
            "Split the text, or lower max_new_tokens."
        )
    return positions
