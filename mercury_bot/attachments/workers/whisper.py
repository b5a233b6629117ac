"""A worker process that transcribes the samples on its standard input, which `parser.py` produced."""

import sys

import numpy as np

from mercury_bot.models.local.download import model_folder
from mercury_bot.util import garbage_collection
from mercury_bot.util.processes import reserve_stdout

SAMPLE_RATE = 16_000
WINDOW_SECONDS = 30


def transcribe(name: str, samples: bytes) -> str:
    folder = model_folder(name, lambda _percent: None)
    with garbage_collection.paused():
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        processor = transformers.WhisperProcessor.from_pretrained(folder)
        model = transformers.WhisperForConditionalGeneration.from_pretrained(
            folder, use_safetensors=True, dtype="float32"
        )
    sound = np.frombuffer(samples, np.int16).astype(np.float32) / 2**15
    # A long recording needs timestamps, because Whisper uses them to find the start of its next window.
    is_long = len(sound) > WINDOW_SECONDS * SAMPLE_RATE
    features = processor(
        sound,
        sampling_rate=SAMPLE_RATE,
        return_tensors="pt",
        return_attention_mask=True,
        truncation=False,
        padding="longest" if is_long else "max_length",
    )
    tokens = model.generate(**features, return_timestamps=is_long)
    return str(processor.batch_decode(tokens, skip_special_tokens=True)[0])


if __name__ == "__main__":
    output = reserve_stdout()
    output.write(transcribe(sys.argv[1], sys.stdin.buffer.read()).encode(errors="replace"))
    output.flush()
