"""The life of a vLLM engine: its start, its sleep and its weights."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from mage_core import Model, TrainingError, UserError, out_of_memory
from mage_plugin_vllm.options import Vllm

USED_SHARE = 0.9
LAUNCHERS_VARIABLES = (
    "RANK",
    "LOCAL_",
    "WORLD_SIZE",
    "MASTER_",
    "GROUP_",
    "ROLE_",
    "TORCHELASTIC_",
)
MEMORY_ADVICE = "for vLLM. Lower engine.cache_gb, engine.max_sequences or engine.context."


class Server:
    """New weights go through a folder, which works whichever processes and GPUs vLLM is on."""

    def __init__(self, options: Vllm, model: Model) -> None:
        self._model = model
        self._sleeps = model.training and not options.apart
        self._asleep = self._stale = False
        self.context = min(options.context, model.codec.context)
        self._path = model.options.path
        if model.training:
            self._scratch = tempfile.TemporaryDirectory(prefix="mage-vllm-")
            self._path = self._scratch.name
            self._export()
        with _own_environment(), out_of_memory(MEMORY_ADVICE):
            import vllm

            try:
                arguments = vllm.EngineArgs(**self._arguments(options) | options.arguments)
            except TypeError as error:
                raise UserError(f"engine.arguments: {error}") from error
            self._engine = vllm.LLMEngine.from_engine_args(arguments)

    def ready(self) -> Any:
        """The engine, awake and with the latest weights."""
        engine = self._engine
        with out_of_memory(MEMORY_ADVICE):
            if self._asleep:
                torch.cuda.empty_cache()
                engine.wake_up(["weights"])
            if self._asleep or self._stale:
                engine.collective_rpc("reload_weights", kwargs={"weights_path": self._path})
            if self._asleep:
                engine.wake_up()
        if self._stale and not engine.reset_prefix_cache():
            raise TrainingError("vLLM kept keys and values that the old weights computed")
        self._asleep = self._stale = False
        return engine

    def rest(self) -> None:
        if self._sleeps and not self._asleep:
            # Level 2 drops the weights too, which are loaded again in any case.
            self._engine.sleep(level=2)
            self._asleep = True

    def sync(self) -> None:
        if self._model.training:
            self.rest()
            self._export()
            self._stale = True

    def _export(self) -> None:
        policy = self._model.policy
        policy.save(Path(self._path), policy.dtype)

    def _arguments(self, options: Vllm) -> dict[str, Any]:
        model, cuda = self._model.options, torch.cuda.is_available()
        bf16 = model.precision == "bf16" or (model.precision == "auto" and cuda)
        arguments = {
            "model": self._path,
            "dtype": "bfloat16" if bf16 else "float32",
            "trust_remote_code": model.trust_remote_code,
            "skip_tokenizer_init": True,
            "generation_config": "vllm",
            "logprobs_mode": "processed_logprobs",
            "max_logprobs": -1,
            "enable_prefix_caching": True,
            "max_model_len": self.context,
            "max_num_seqs": options.max_sequences,
            "kv_cache_memory_bytes": options.cache_gb and int(options.cache_gb * 2**30),
            "disable_log_stats": True,
            "use_tqdm_on_load": False,
        }
        return arguments | self._placement(options) if cuda else arguments

    def _placement(self, options: Vllm) -> dict[str, Any]:
        if not options.apart:
            torch.cuda.empty_cache()
            free, total = torch.cuda.mem_get_info()
            return {
                "device_ids": [torch.cuda.current_device()],
                "gpu_memory_utilization": USED_SHARE * free / total,
                "enable_sleep_mode": self._sleeps,
            }
        devices = options.devices[self._model.team.local_rank * options.gpus :][: options.gpus]
        if len(devices) < options.gpus:
            raise UserError(
                f"engine.devices must list {options.gpus} for each of a machine's ranks"
            )
        return {"device_ids": list(devices), "tensor_parallel_size": options.gpus}


@contextlib.contextmanager
def _own_environment() -> Iterator[None]:
    """vLLM's processes form a group of their own, and must not take the trainer's for it."""
    os.environ.setdefault("VLLM_NO_USAGE_STATS", "1")
    os.environ.setdefault("VLLM_LOGGING_LEVEL", "WARNING")
    os.environ.setdefault("VLLM_LOGGING_STREAM", "ext://sys.stderr")
    os.environ.setdefault("VLLM_WORKER_MULTIPROC_METHOD", "spawn")
    names = [name for name in os.environ if name.startswith(LAUNCHERS_VARIABLES)]
    hidden = {name: os.environ.pop(name) for name in names}
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        os.environ.update(hidden)
