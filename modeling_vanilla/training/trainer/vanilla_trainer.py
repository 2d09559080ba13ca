"""`Seq2SeqTrainer` on packed batches."""

import math
import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cached_property, partial
from itertools import islice
from typing import Any

import torch
from accelerate.utils import send_to_device
from torch.utils.data import DataLoader
from transformers import DataCollatorForSeq2Seq, DataCollatorWithPadding, TrainerCallback, default_data_collator
from transformers.integrations.neftune import activate_neftune, deactivate_neftune
from transformers.trainer import DEFAULT_PROGRESS_CALLBACK, PrinterCallback
from transformers.trainer_utils import speed_metrics

from ...acceleration.step_check import kept_random_numbers
from ...console import notice
from ...data.swapped_dataset import SwappedDataset
from ...errors import UserError
from ...model.configuration_transformer import VanillaConfig
from .arguments import Additions, VanillaTrainingArguments, mixed_dtype
from .budget import Budget
from .checkpoints import AtomicCheckpoints, saved_tally
from .conflicts import is_set, refuse_ignored_arguments
from .cpu_kernels import kernel_forward
from .guards import Interruption, NonFiniteSteps
from .loader import CountedBatches, loader_for, packed_batches
from .muon import MuonAdamW
from .packed_forward import PackedForward
from .padding import PaddingCollator, reason_to_pad
from .progress_bar import ProgressBar
from .pushing import AllowListedUploads
from .r_drop import r_drop_loss
from .schedule import default_peak_rate, rate_factor
from .sharding import refuse_wrong_sharding
from .speedups import compiling_pays, reason_not_to_compile, shapes_to_compile, tuned


class Events(TrainerCallback):
    """Passes on the events for which Trainer has a public callback and no public method."""

    def __init__(self, trainer: "VanillaTrainer") -> None:
        self.trainer = trainer

    def on_train_begin(self, args: Any, state: Any, *_: Any, **__: Any) -> None:
        batches = self.trainer.batches
        self.epoch = state.global_step // len(batches.steps) if batches is not None else 0
        self.trainer.equip_model()

    def on_epoch_begin(self, *_: Any, **__: Any) -> None:
        if self.trainer.batches is not None:
            self.trainer.batches.set_epoch(self.epoch)
        elif isinstance(dataset := self.trainer.train_dataset, SwappedDataset):
            dataset.set_epoch(int(self.trainer.state.epoch or 0))
        self.epoch += 1

    def on_save(self, *_: Any, **__: Any) -> None:
        self.trainer.upload_progress(self.trainer.last_save.folder)


class VanillaTrainer(AtomicCheckpoints, AllowListedUploads):
    """Takes the arguments of `Seq2SeqTrainer`, with `VanillaTrainingArguments` or the stock ones."""

    batches: CountedBatches | None = None  # None when training on padded batches
    optimizer: Any
    lr_scheduler: Any
    data_collator: Any
    label_smoother: Any
    control: Any

    def __init__(self, model: Any = None, args: Any = None, *others: Any, **options: Any) -> None:
        args = args or VanillaTrainingArguments()
        refuse_ignored_arguments(args)
        if args.n_gpu > 1:
            args._n_gpu = 1
            if args.n_gpu > 1:  # a release has renamed that field, and DataParallel would cut the packed batches
                raise UserError("to train on several GPUs, start this script with `accelerate launch` or `torchrun`.")
            notice("Training on one GPU. To use them all, start this script with `accelerate launch` or `torchrun`.")
        if args.device.type == "cpu":  # several processes get `cpu:0`, onto which transformers 5.17 cannot resume
            args._setup_devices = torch.device("cpu")
        args.accelerator_config.non_blocking |= args.device.type == "cuda"
        super().__init__(model, args, *others, **options)
        if (kind := self.model.config.model_type) != VanillaConfig.model_type:
            raise UserError(f"VanillaTrainer cannot train a {kind} model as it is. Convert it with `vanilla import`.")
        refuse_wrong_sharding(self.accelerator.state, args, self.model.config)
        self.is_sharded = self.is_fsdp_enabled or self.is_deepspeed_enabled
        self.additions = Additions.of(args)
        self.refuse_ignored_objects()

        if isinstance(self.data_collator, DataCollatorWithPadding):  # Trainer's default, which cannot pad labels
            self.data_collator = DataCollatorForSeq2Seq(self.data_collator.tokenizer, self.model)
        elif self.data_collator is default_data_collator:
            self.data_collator = PaddingCollator(self.model.config.pad_token_id)
        if args.learning_rate is None:
            args.learning_rate = default_peak_rate(args, self.model.config.d_model)
        self.smooth_in_the_model()

        self.budget, self.interruption = Budget(self.additions), Interruption()
        self.progress_bar = ProgressBar(self.budget)
        for callback in (Events(self), self.budget, self.interruption):
            self.add_callback(callback)
        if not self.is_deepspeed_enabled:  # which has taken the step by the end of the backward pass
            self.add_callback(NonFiniteSteps(self.budget.tally))
        if isinstance(args, VanillaTrainingArguments):
            self.remove_callback(PrinterCallback if args.disable_tqdm else DEFAULT_PROGRESS_CALLBACK)
            self.add_callback(self.progress_bar)

    def refuse_ignored_objects(self) -> None:
        if self.additions.muon and self.optimizer is not None:
            raise UserError("give muon or an optimiser in `optimizers`, not both.")
        if self.additions.schedule and self.lr_scheduler is not None:
            raise UserError("give schedule or a scheduler in `optimizers`, not both.")
        if self.additions.plateau_patience and isinstance(self.eval_dataset, dict):
            raise UserError("plateau_patience follows one validation loss, and eval_dataset holds several datasets.")

    def train(self, resume_from_checkpoint: Any = None, *args: Any, **kwargs: Any) -> Any:
        vars(self.budget.tally).update(vars(saved_tally(resume_from_checkpoint, self.args.output_dir)))
        with self.interruption.deferred(), self.in_charge_of_uploads(), ExitStack() as self.equipment:
            try:
                return super().train(resume_from_checkpoint, *args, **kwargs)
            finally:
                self.progress_bar.close()

    # The model, for the length of a run

    @property
    def has_custom_loss(self) -> bool:
        return bool(self.compute_loss_func) or type(self).compute_loss is not VanillaTrainer.compute_loss

    def smooth_in_the_model(self) -> None:
        """Trainer's label smoothing needs all the logits. The model's loss has the same formula."""
        if self.args.label_smoothing_factor and not self.has_custom_loss:
            self.model.config.label_smoothing, self.label_smoother = self.args.label_smoothing_factor, None

    def equip_model(self) -> None:
        self.equipment.close()  # auto_find_batch_size begins a run several times
        self.smooth_in_the_model()  # model_init has made a new one
        model, args, additions = self.model, self.args, self.additions
        encoder = model.get_encoder()
        # Trainer puts NEFTune's noise on `shared`, which holds the tied matrix and is never called.
        if args.neftune_noise_alpha and not hasattr(encoder.embed_tokens, "neftune_noise_alpha"):
            self.equipment.callback(deactivate_neftune, encoder, activate_neftune(encoder, args.neftune_noise_alpha))
        if self.batches is None:
            if additions.r_drop:
                raise UserError("r_drop needs packed batches, but get_train_dataloader has been replaced.")
            return
        if additions.r_drop:
            self.equipment.enter_context(r_drop_loss(model, additions.r_drop))
        wanted, obstacle = additions.compile_layers, reason_not_to_compile(model, args, self.is_sharded)
        if wanted and obstacle:
            notice(f"Training without compile_layers, because {obstacle}.")
        if wanted is None:
            wanted = compiling_pays(args, self.state.max_steps, additions.max_minutes)
        forward = None
        if not obstacle and (wanted or args.device.type != "cpu"):
            shapes = shapes_to_compile(self.batches, self.state.max_steps, additions.max_minutes) if wanted else []
            dtype, copies = mixed_dtype(args) or model.dtype, 2 if additions.r_drop else 1
            forward = PackedForward(model, dtype, shapes, self.accelerator.scaler, copies)
        elif not self.is_sharded:
            step_tokens = int(self.batches.targets.lengths.sum()) / len(self.batches.steps)
            forward = kernel_forward(model, args, self.state.max_steps * step_tokens)
        self.equipment.enter_context(tuned(model, forward))

    # Batches

    def reason_not_to_pack(self, dataset: Any) -> str | None:
        if self.has_custom_loss:
            return "a custom loss needs the logits"
        return reason_to_pad(self.model, self.args, self.data_collator, dataset)

    def get_train_dataloader(self) -> DataLoader:
        self.batches, additions = None, self.additions
        if self.train_dataset is None:
            return super().get_train_dataloader()
        if reason := self.reason_not_to_pack(self.train_dataset):
            if additions.r_drop:
                raise UserError(f"r_drop needs packed batches, but {reason}.")
            unused = " and ".join(name for name in ("batch_tokens", "compile_layers") if getattr(additions, name))
            notice(
                f"Training on padded batches of per_device_train_batch_size pairs, because {reason}."
                + (f" That leaves {unused} unused." if unused else "")
            )
            return super().get_train_dataloader()
        if additions.batch_tokens and is_set(self.args, "per_device_train_batch_size"):
            raise UserError("give batch_tokens or per_device_train_batch_size, not both: each sets the size of a step.")
        self.batches = self.pack(self.train_dataset)
        return loader_for(self.batches, self.args, doubled=additions.r_drop > 0)

    def pack(self, dataset: Any, pairs: int | None = None) -> CountedBatches:
        """In batches of so many `pairs` a process, or else of the size of training's."""
        tokens = None if pairs else self.additions.batch_tokens
        # `_train_batch_size` is per_device_train_batch_size, or what auto_find_batch_size has made of it.
        return packed_batches(dataset, self.model.config, self.args, tokens, pairs or self._train_batch_size)

    def get_batch_samples(self, epoch_iterator: Iterator, num_batches: int, device: torch.device) -> tuple[list, Any]:
        """The micro-batches of one step, and the number of target tokens that its loss is divided by."""
        if self.budget.is_spent(self.state.global_step):  # resumed from the last checkpoint of a finished run
            self.control.should_training_stop = True
            return [], None
        if self.batches is None:
            samples, tokens = super().get_batch_samples(epoch_iterator, num_batches, device)
            self.control.should_epoch_stop |= not samples  # Trainer would idle through the steps left after a stream
            return samples, tokens
        samples = [self.on_device(batch) for batch in islice(epoch_iterator, num_batches)]
        self.budget.tally.target_tokens += samples[0]["num_items_in_batch"]
        return samples, samples[0]["num_items_in_batch"]

    def on_device(self, batch: dict[str, Any]) -> dict[str, Any]:
        """Trainer's own copy would wait for the GPU to end its last step."""
        return send_to_device(batch, self.args.device, non_blocking=self.args.device.type == "cuda")

    def num_examples(self, dataloader: DataLoader) -> int:
        if isinstance(dataloader.dataset, CountedBatches):
            return len(dataloader.dataset.targets.lengths)
        return super().num_examples(dataloader)

    def get_total_train_batch_size(self, args: Any) -> int:
        if self.batches is None:
            return super().get_total_train_batch_size(args)
        return round(len(self.batches.targets.lengths) / len(self.batches.steps))

    def floating_point_ops(self, inputs: dict[str, Any]) -> int:
        return 6 * inputs["input_ids"].numel() * self.layer_parameters if "input_ids" in inputs else 0

    @cached_property
    def layer_parameters(self) -> int:
        """Trainer would count them again at every step."""
        return self.model.num_parameters(exclude_embeddings=True)

    # The update

    def create_optimizer(self, model: Any = None) -> torch.optim.Optimizer:
        if self.optimizer is None and self.additions.muon:
            args = self.args
            adam = {"lr": args.learning_rate, "betas": (args.adam_beta1, args.adam_beta2), "eps": args.adam_epsilon}
            self.optimizer = MuonAdamW(model or self.model, args.weight_decay, mixed_dtype(args), **adam)
        return super().create_optimizer(model)

    def create_scheduler(self, num_training_steps: int, optimizer: Any = None) -> Any:
        self.budget.max_steps, self.budget.plateau = num_training_steps, None
        is_given = self.lr_scheduler is not None
        super().create_scheduler(num_training_steps, optimizer)  # so that Trainer knows to make another for a new run
        if not is_given and (factor := rate_factor(self.args, self.budget)):
            self.lr_scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer or self.optimizer, factor)
        return self.lr_scheduler

    # Validation

    def evaluate(
        self, eval_dataset: Any = None, ignore_keys: Any = None, metric_key_prefix: str = "eval", **options: Any
    ) -> dict[str, float]:
        """As Trainer's. Where only the loss is wanted it is taken on packed batches, per token, with the perplexity."""
        dataset = self.eval_dataset if eval_dataset is None else eval_dataset
        is_single = dataset is not None and not isinstance(dataset, dict | str)
        args = self.args
        started = time.time()
        with kept_random_numbers(args.device):  # validating must not change the dropout masks that follow
            if self.needs_stock_evaluation or not is_single or self.reason_not_to_pack(dataset):
                return super().evaluate(eval_dataset, ignore_keys, metric_key_prefix, **options)
            batches = self.pack(dataset, args.eval_batch_size if is_set(args, "per_device_eval_batch_size") else None)
            loss, unsmoothed = self.mean_loss(batches, self.model.config.label_smoothing), self.mean_loss(batches, 0.0)
        metrics = {f"{metric_key_prefix}_loss": loss, f"{metric_key_prefix}_perplexity": math.exp(min(unsmoothed, 700))}
        metrics |= speed_metrics(metric_key_prefix, started, len(dataset), len(batches.steps))
        self.log(metrics)
        self.control = self.callback_handler.on_evaluate(self.args, self.state, self.control, metrics)
        return metrics

    @property
    def needs_stock_evaluation(self) -> bool:
        args = self.args
        is_unplaced = self.is_sharded and not self.is_in_train  # Trainer's loop puts such a model on its devices
        changes_dtype = args.bf16_full_eval or args.fp16_full_eval
        return bool(self.compute_metrics or changes_dtype or is_unplaced or not args.skip_memory_metrics)

    def evaluation_loop(self, *args: Any, **kwargs: Any) -> Any:
        # Seq2SeqTrainer's choice, plain `gather`, keeps the sentences that were repeated to even out the processes.
        gather = self.accelerator.gather_for_metrics
        self.gather_function = partial(gather, use_gather_object=self.args.eval_use_gather_object)
        return super().evaluation_loop(*args, **kwargs)

    @torch.no_grad()
    def mean_loss(self, batches: CountedBatches, smoothing: float) -> float:
        model, total = self.model.eval(), torch.zeros(1, device=self.args.device)
        kept, model.config.label_smoothing = model.config.label_smoothing, smoothing
        try:
            for batch in loader_for(batches, self.args):
                total += model(**self.on_device({**batch, "num_items_in_batch": 1})).loss
        finally:
            model.config.label_smoothing = kept
        return self.accelerator.gather(total).sum().item() / int(batches.targets.lengths.sum())
