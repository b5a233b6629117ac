"""A split tokenizer must give the ids that the library gives, or stored vectors would no longer match."""

import random

import pytest
from tokenizers import AddedToken, Tokenizer, models, normalizers, pre_tokenizers, processors

from mercury_bot.search.worker.onnx_tokenizer import (
    PlainTokenizer,
    SplitTokenizer,
    load_tokenizer,
    split_tokenizer,
)

# Several cuts of "aaa" tie, and "x" is known only inside longer pieces.
PIECES = {"<s>": 0, "</s>": 0, "<unk>": 0, "▁": -2, "a": -3.1, "aa": -4.7, "▁a": -3.3, "b": -5, "ab": -8.1}
PIECES |= {"xa": -19, "bxx": -20, "é": -6, "語": -7, "語語": -9, "_": -4, "<mask>": 0}
PARTS = [*"aaabx _語語▁\0\n𒀀ａ", "e\u0301", "<s>", " <mask>", "<unk>", "＜unk＞", "a" * 33]


def save_tokenizer(folder, *special, byte_fallback=False):
    tokenizer = Tokenizer(models.Unigram(list(PIECES.items()), 2, byte_fallback))
    tokenizer.add_special_tokens(["<s>", "</s>", "<unk>", AddedToken("<mask>", lstrip=True), *special])
    tokenizer.normalizer = normalizers.NFKC()
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    )
    tokenizer.post_processor = processors.TemplateProcessing(
        "<s> $A </s>", "<s> $A </s> $B:1 </s>:1", [("<s>", 0), ("</s>", 1)]
    )
    tokenizer.enable_truncation(24)
    tokenizer.save(str(folder / "tokenizer.json"))


def test_texts_and_pairs_get_the_ids_that_the_library_gives(tmp_path):
    save_tokenizer(tmp_path)
    library, chance = PlainTokenizer(tmp_path), random.Random(1)
    split_tokenizer(tmp_path)
    assert isinstance(split := load_tokenizer(tmp_path), SplitTokenizer)
    for _ in range(500):
        text, second = ("".join(chance.choices(PARTS, k=chance.randrange(20))) for _ in range(2))
        assert split.encode(text) == library.encode(text), text
        assert split.encode(text, second) == library.encode(text, second), (text, second)


@pytest.mark.parametrize(("special", "byte_fallback"), [(["[NEW]"], False), ([], True)])
def test_other_kinds_are_left_to_the_library(tmp_path, special, byte_fallback):
    save_tokenizer(tmp_path, *special, byte_fallback=byte_fallback)
    before = (tmp_path / "tokenizer.json").read_bytes()
    split_tokenizer(tmp_path)
    assert isinstance(load_tokenizer(tmp_path), PlainTokenizer)
    assert (tmp_path / "tokenizer.json").read_bytes() == before
