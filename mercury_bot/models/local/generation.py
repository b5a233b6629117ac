"""Generates text with the transformers library. Only the worker process imports this module."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.cache_utils import DynamicCache, DynamicLayer

from mercury_bot.models.errors import Fault, ModelError
from mercury_bot.models.normalize import OPEN as THINK

PREFILL_TOKENS = 256
SHORTEST_ANSWER_TOKENS = 32
# This stops small models from looping. It ignores the prompt, whose facts the answer may repeat.
REPETITION_PENALTY = 1.1

Write = Callable[[str], bool]
"""A callback that sends some text, which may be empty, and returns whether generation should continue."""


class Generator:
    def __init__(self, folder: Path) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        if not self._tokenizer.chat_template:
            raise ModelError(
                Fault.NO_SUCH_MODEL, "it has no chat template; choose an instruction-tuned model"
            )
        device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        # Without hardware support, 16-bit arithmetic is many times slower than 32-bit.
        native = device != "cpu" or torch.cpu.get_capabilities().get("avx512_bf16")
        self._model = transformers.AutoModelForCausalLM.from_pretrained(
            folder, dtype="auto" if native else torch.float32, use_safetensors=True
        ).to(device)
        self._window = getattr(self._model.config.get_text_config(), "max_position_embeddings", 2**20)
        special = [token.content for token in self._tokenizer.added_tokens_decoder.values() if token.special]
        self._special = re.compile("|".join(map(re.escape, special)) or "(?!)")
        self._cache = DynamicCache(config=self._model.config)
        self._can_rewind = all(type(layer) is DynamicLayer for layer in self._cache.layers)
        self._cached_ids: list[int] = []

    def describe(self) -> dict[str, Any]:
        template = str(self._tokenizer.chat_template)
        # Only JSON between <tool_call> tags is supported. Some templates put XML between the same tags.
        calls_tools = "<tool_call>" in template and not ("<function=" in template or "<arg_key>" in template)
        return {
            "context_tokens": self._window,
            "calls_tools": calls_tools,
            "size": self._model.num_parameters(),
        }

    def answer(
        self, messages: list[dict[str, Any]], tools: list[Any], start: str, max_tokens: int, write: Write
    ) -> dict[str, Any]:
        """Generates an answer that continues from `start`. `start` itself is not passed to `write`."""
        prompt = self._tokenizer.apply_chat_template(
            [message | {"content": self._escape_control_tokens(message["content"])} for message in messages],
            tools=tools or None,
            add_generation_prompt=True,
            tokenize=False,
        )
        ids = self._tokenizer.encode(prompt + start, add_special_tokens=False)
        available = self._window - len(ids)
        if available < SHORTEST_ANSWER_TOKENS:
            raise ModelError(Fault.OVERFLOW, f"{len(ids)} tokens in a window of {self._window}")
        if prompt.rstrip().endswith(THINK):
            write(THINK)
        limit = min(max_tokens, available)
        with torch.inference_mode():
            written = self._generate(ids, limit, write) if self._prefill(ids, write) else 0
        return {"input_tokens": len(ids), "output_tokens": written, "truncated": written == limit}

    def _escape_control_tokens(self, content: str) -> str:
        """Inserts a zero-width space into control tokens, so that typed ones cannot end the message."""
        return self._special.sub(lambda token: token[0][0] + "\u200b" + token[0][1:], content)

    def _prefill(self, ids: list[int], write: Write) -> bool:
        """Fills the KV cache, reusing the previous prompt's common prefix. Returns False if cancelled."""
        if not self._can_rewind:
            return True
        pairs = enumerate(zip(self._cached_ids, ids[:-1], strict=False))
        shared = next(
            (at for at, (old, new) in pairs if old != new), min(len(self._cached_ids), len(ids) - 1)
        )
        if shared:
            self._cache.crop(shared - self._cache.get_seq_length())
        else:
            self._cache = DynamicCache(config=self._model.config)
        self._cached_ids = []  # It stays empty if a step fails, so a partial cache is never reused.
        for start in range(shared, len(ids) - 1, PREFILL_TOKENS):
            piece = torch.tensor([ids[:-1][start : start + PREFILL_TOKENS]], device=self._model.device)
            self._model.base_model(piece, cache=self._cache, use_cache=True)
            if not write(""):
                return False
        return True

    def _generate(self, ids: list[int], limit: int, write: Write) -> int:
        class Streamer(transformers.TextStreamer):  # type: ignore[misc]
            wanted = True

            def on_finalized_text(self, text: str, stream_end: bool = False) -> None:
                self.wanted = write(text)

        streamer = Streamer(self._tokenizer, skip_prompt=True, skip_special_tokens=True)
        prompt = torch.tensor([ids], device=self._model.device)
        output = self._model.generate(
            prompt,
            attention_mask=torch.ones_like(prompt),
            cache=self._cache if self._can_rewind else None,
            max_new_tokens=limit,
            logits_processor=[transformers.RepetitionPenaltyLogitsProcessor(REPETITION_PENALTY, len(ids))],
            streamer=streamer,
            stopping_criteria=transformers.StoppingCriteriaList([lambda *_, **__: not streamer.wanted]),
        )[0].tolist()
        self._cached_ids = output[:-1]
        return len(output) - len(ids)
