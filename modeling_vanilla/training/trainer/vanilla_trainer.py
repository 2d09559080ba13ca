"""`Seq2SeqTrainer` on packed batches."""

import math
import time
from contextlib import ExitStack
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import DataLoader
from transformers import DataCollatorForSeq2Seq, DataCollatorWithPadding, default_data_collator
from transformers.trainer import DEFAULT_PROGRESS_CALLBACK, PrinterCallback
from transformers.trainer_utils import speed_metrics

from ...console import notice
from ...errors import UserError
from ...model.configuration_transformer import VanillaConfig
from .arguments import Additions, VanillaTrainingArguments
from .budget import Budget, Tally
from .checkpoints import AtomicCheckpoints
from .guards import Interruption, NonFiniteSteps
from .loader import CountedBatches, loader_for, packed_batches
from .muon import MuonAdamW
from .progress_bar import ProgressBar
from .pushing import AllowListedUploads
from .r_drop import r_drop_loss
from .schedule import default_peak_rate, rate_factor
from .speedups import compiling_pays, tuned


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
        if args.n_gpu > 1:
            notice("Training on one GPU. To use them all, start this script with `accelerate launch` or `torchrun`.")
            args._n_gpu = 1
        if args.device.type == "cpu":  # several processes get `cpu:0`, onto which transformers 5.17 cannot resume
            args._setup_devices = torch.device("cpu")
        args.accelerator_config.non_blocking |= args.device.type == "cuda"
        super().__init__(model, args, *others, **options)
        if (kind := self.model.config.model_type) != VanillaConfig.model_type:
            raise UserError(f"VanillaTrainer cannot train a {kind} model as it is. Convert it with `vanilla import`.")
        if isinstance(self.data_collator, DataCollatorWithPadding):  # Trainer's default, which cannot pad labels
            self.data_collator = DataCollatorForSeq2Seq(self.data_collator.tokenizer, self.model)
        if args.learning_rate is None:
            args.learning_rate = default_peak_rate(args, self.model.config.d_model)

        self.additions = Additions.of(args)
        self.budget = Budget(self.additions)
        self.interruption, self.non_finite = Interruption(), NonFiniteSteps(self.budget.tally)
        self.progress_bar = ProgressBar(self.budget)
        for callback in (self.budget, self.interruption, self.non_finite):
            self.add_callback(callback)
        if isinstance(args, VanillaTrainingArguments):
            self.remove_callback(PrinterCallback if args.disable_tqdm else DEFAULT_PROGRESS_CALLBACK)
            self.add_callback(self.progress_bar)

    def train(self, *args: Any, **kwargs: Any) -> Any:
        vars(self.budget.tally).update(vars(Tally()))
        self.saved_step, self.is_tuned = None, False
        with self.interruption.deferred(), ExitStack() as self.until_the_end:
            self.until_the_end.callback(self.progress_bar.close)
            return super().train(*args, **kwargs)

    # Batches

    def reason_not_to_pack(self, dataset: Any) -> str | None:
        if self.compute_loss_func or type(self).compute_loss is not VanillaTrainer.compute_loss:
            return "a custom loss needs the logits"
        if type(self.data_collator) is not DataCollatorForSeq2Seq and self.data_collator is not default_data_collator:
            return "packing would bypass the custom data collator"
        if not hasattr(dataset, "__len__"):
            return "a streamed dataset has no lengths to pack by"
        if len(dataset) and "decoder_input_ids" in dataset[0]:
            return "the dataset has its own decoder_input_ids"
        return None

    def get_train_dataloader(self) -> DataLoader:
        if self.train_dataset is None:
            return super().get_train_dataloader()
        if reason := self.reason_not_to_pack(self.train_dataset):
            if self.additions.r_drop:
                raise UserError(f"r_drop needs packed batches, but {reason}.")
            notice(f"Training on padded batches of per_device_train_batch_size pairs, because {reason}.")
            return super().get_train_dataloader()
        if self.args.label_smoothing_factor:  # Trainer's needs all the logits; the model's loss has the same formula
            self.model.config.label_smoothing, self.label_smoother = self.args.label_smoothing_factor, None
        self.batches = self.pack(self.train_dataset)
        return loader_for(self.batches, self.args, doubled=self.additions.r_drop > 0)

    def pack(self, dataset: Any) -> CountedBatches:
        pairs = self._train_batch_size  # per_device_train_batch_size, or what auto_find_batch_size has made of it
        return packed_batches(dataset, self.model.config, self.args, self.additions.batch_tokens, pairs)

    def _prepare_input(self, data: Any) -> Any:
        if isinstance(data, Tensor) and data.is_pinned():  # Trainer's copy would wait for the GPU to end its last step
            return data.to(self.args.device, non_blocking=True)
        return super()._prepare_input(data)

    def _run_epoch(self, *, epoch: int, **others: Any) -> None:
        if self.budget.is_spent(self.state.global_step):  # resumed from the last checkpoint of a finished run
            self.control.should_training_stop = True
            return
        if self.batches is not None:
            self.batches.set_epoch(epoch)
            self.tune(self.batches)
        super()._run_epoch(epoch=epoch, **others)

    def tune(self, batches: CountedBatches) -> None:
        if self.is_tuned:
            return
        compile_layers = self.additions.compile_layers
        if compile_layers is None:
            compile_layers = compiling_pays(self.args, self.state.max_steps, self.additions.max_minutes)
        rows, _, target_width = batches.shape(max(batches.groups, key=len))
        if self.additions.r_drop:
            self.until_the_end.enter_context(r_drop_loss(self.model, self.additions.r_drop))
            rows *= 2
        # The compiled path takes gradients before float16's loss scale is known.
        can_compile = self.accelerator.scaler is None
        self.until_the_end.enter_context(tuned(self.model, (rows, target_width), compile_layers and can_compile))
        self.is_tuned = True

    def _get_num_items_in_batch(self, batch_samples: list[dict[str, Any]], device: torch.device) -> Any:
        if not batch_samples:  # the end of a stream: Trainer would idle through all the steps that are left
            self.control.should_epoch_stop = True
        if not batch_samples or "num_items_in_batch" not in batch_samples[0]:
            return super()._get_num_items_in_batch(batch_samples, device)
        tokens = batch_samples[0]["num_items_in_batch"]
        self.budget.tally.target_tokens += tokens
        return tokens if self.args.average_tokens_across_devices else tokens / self.args.world_size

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
            self.optimizer = MuonAdamW(model or self.model, args.weight_decay, args.bf16, **adam)
        return super().create_optimizer(model)

    def create_scheduler(self, num_training_steps: int, optimizer: Any = None) -> Any:
        self.budget.max_steps, self.budget.plateau = num_training_steps, None
        if self.lr_scheduler is None and (factor := rate_factor(self.args, self.budget)):
            self.lr_scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer or self.optimizer, factor)
            self._created_lr_scheduler = True
        return super().create_scheduler(num_training_steps, optimizer)

    def _get_grad_norm(self, model: Any, grad_norm: Any = None) -> Any:
        grad_norm = super()._get_grad_norm(model, grad_norm)
        if isinstance(grad_norm, Tensor):  # DeepSpeed gives a number, and skips bad steps itself
            self.non_finite.check(grad_norm, self.optimizer)
        return grad_norm

    # Validation

    def evaluate(
        self, eval_dataset: Any = None, ignore_keys: Any = None, metric_key_prefix: str = "eval", **options: Any
    ) -> dict[str, float]:
        """As Trainer's. Where only the loss is wanted it is taken on packed batches, per token, with the perplexity."""
        dataset = self.eval_dataset if eval_dataset is None else eval_dataset
        is_single = dataset is not None and not isinstance(dataset, dict | str)
        needs_stock_loop = self.compute_metrics or self.args.bf16_full_eval or self.args.fp16_full_eval
        started = time.time()
        devices = [self.args.device] if self.args.device.type == "cuda" else []
        with torch.random.fork_rng(devices):  # validating must not change the dropout masks that follow
            if needs_stock_loop or not is_single or self.reason_not_to_pack(dataset):
                return super().evaluate(eval_dataset, ignore_keys, metric_key_prefix, **options)
            batches = self.pack(dataset)
            smoothing = self.args.label_smoothing_factor or self.model.config.label_smoothing
            loss, unsmoothed = self.mean_loss(batches, smoothing), self.mean_loss(batches, 0.0)
        metrics = {f"{metric_key_prefix}_loss": loss, f"{metric_key_prefix}_perplexity": math.exp(min(unsmoothed, 700))}
        metrics |= speed_metrics(metric_key_prefix, started, len(dataset), len(batches.steps))
        self.log(metrics)
        self.control = self.callback_handler.on_evaluate(self.args, self.state, self.control, metrics)
        return metrics

    def evaluation_loop(self, *args: Any, **kwargs: Any) -> Any:
        # Seq2SeqTrainer's choice, plain `gather`, keeps the sentences that were repeated to even out the processes.
        self.gather_function = self.accelerator.gather_for_metrics
        return super().evaluation_loop(*args, **kwargs)

    @torch.no_grad()
    def mean_loss(self, batches: CountedBatches, smoothing: float) -> float:
        model, total = self.model.eval(), torch.zeros(1, device=self.args.device)
        kept, model.config.label_smoothing = model.config.label_smoothing, smoothing
        try:
            for batch in loader_for(batches, self.args):
                total += model(**self._prepare_inputs({**batch, "num_items_in_batch": 1})).loss
        finally:
            model.config.label_smoothing = kept
        return self.accelerator.gather(total).sum().item() / int(batches.targets.lengths.sum())
