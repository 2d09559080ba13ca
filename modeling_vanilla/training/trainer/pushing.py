"""Trainer's `push_to_hub`, sending only the model. The stock one sends the whole folder, the Hub token included."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from transformers import Seq2SeqTrainer

from ...console import notice
from ...errors import UserError
from ...pretrained.credit import is_hub_id
from ..card import CardFacts, write_card
from ..hub import check_login, check_repo_id, upload
from ..licenses import check_license

CARD_SETTINGS = (
    *("batch_tokens", "muon", "r_drop", "schedule", "learning_rate", "warmup_steps", "adam_beta1"),
    *("adam_beta2", "adam_epsilon", "weight_decay", "max_grad_norm", "bf16", "fp16", "seed"),
)


def card_recipe(args: Any, steps: int) -> dict[str, Any]:
    """The settings that are safe to publish: none of them holds a path or a secret."""
    recipe = {name: value for name in CARD_SETTINGS if (value := getattr(args, name, None)) is not None}
    if not recipe.get("muon"):
        recipe["optim"] = args.optim.value
    if "schedule" not in recipe:
        recipe["lr_scheduler_type"] = args.lr_scheduler_type.value
    return {**recipe, "max_steps": steps}


def repository_for(folder: str | Path, name: str | None, token: str | None) -> str:
    """The full id of the repository to upload to. It checks the login, and creates nothing."""
    name = name or Path(folder).absolute().name
    check_repo_id(name)
    user = check_login(token)
    return name if "/" in name else f"{user}/{name}"


class AllowListedUploads(Seq2SeqTrainer):
    hub_model_id: str | None
    uploads_progress = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # Decided now, while a folder such as `runs/en-de` still exists and so cannot pass for an id
        self.base_model_id = self.model.name_or_path if is_hub_id(self.model.name_or_path) else None

    @contextmanager
    def in_charge_of_uploads(self) -> Iterator[None]:
        """Trainer is told that nothing is pushed, so none of its own code can send a checkpoint's folder."""
        wanted, self.args.push_to_hub = self.args.push_to_hub, False
        self.uploads_progress = wanted and self.args.hub_strategy != "end" and self.is_world_process_zero()
        try:
            yield
        finally:
            self.args.push_to_hub = wanted

    def init_hf_repo(self, token: str | None = None, private: bool | None = None) -> None:
        if self.is_world_process_zero():
            args = self.args
            self.hub_model_id = repository_for(args.output_dir, args.hub_model_id, token or args.hub_token)

    def create_model_card(self, license: str | None = None, finetuned_from: str | None = None, **_: Any) -> None:
        if license:
            check_license(license)
        if self.is_world_process_zero():
            self.write_card(Path(self.args.output_dir), license=license, base_model=finetuned_from)

    def write_card(self, folder: Path, license: str | None = None, base_model: str | None = None) -> None:
        facts = CardFacts(
            repo_id=self.hub_model_id,
            train_pairs=len(self.train_dataset) if hasattr(self.train_dataset, "__len__") else None,
            recipe=card_recipe(self.args, self.state.global_step),
            base_model=base_model or self.base_model_id,
            license=license,
        )
        write_card(folder, self.model, facts)

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        super().save_model(output_dir, _internal_call)
        folder = Path(output_dir or self.args.output_dir)
        if not _internal_call and self.args.should_save and not (folder / "README.md").exists():
            self.write_card(folder)

    def push_to_hub(
        self,
        commit_message: str | None = "End of training",
        blocking: bool = True,
        token: str | None = None,
        revision: str | None = None,
        private: bool | None = None,
        **card_options: Any,
    ) -> str | None:
        """Saves the model and its card in `output_dir`, uploads them, and returns the repository's URL."""
        self.save_model(_internal_call=True)
        if not self.is_world_process_zero():
            return None
        if self.hub_model_id is None:
            self.init_hf_repo(token)
        self.create_model_card(**card_options)
        return self.upload(Path(self.args.output_dir), commit_message, token, revision, private)

    def upload_progress(self, checkpoint: Path) -> None:
        if self.uploads_progress:
            self.write_card(checkpoint)
            try:
                self.upload(checkpoint, f"Training in progress, step {self.state.global_step}")
            except UserError as error:
                notice(f"Training goes on, but {error}")

    def upload(
        self,
        folder: Path,
        message: str | None,
        token: str | None = None,
        revision: str | None = None,
        private: bool | None = None,
    ) -> str:
        args = self.args
        self.callback_handler.on_push_begin(args, self.state, self.control)
        return upload(
            folder,
            str(self.hub_model_id),
            private=args.hub_private_repo is not False if private is None else private,
            token=token or args.hub_token,
            revision=revision or args.hub_revision,
            commit_message=message,
        )
