"""CCNet's perplexity of each document of the JSON Lines on standard input.

It takes the steps of CCNet's own script, each in the same way, on KenLM and SentencePiece.
"""

import json
import re
import sys
import unicodedata

import kenlm
import sentencepiece

ASCII_FOR = {
    **dict.fromkeys("«»“”„《》「」", '"'),
    **dict(zip("´’–━►、，。∶：；！？％～（）〈〉【】", "''---,,.::;!?%~()<>[]", strict=True)),
    "—": " - ",
    "…": "...",
    "．": ". ",
}
DIGIT, CONTROL = re.compile(r"\d"), re.compile(r"[\x00-\x1f\x7f-\x9f]")


def normalize(text: str) -> str:
    decomposed = unicodedata.normalize("NFD", text.strip().lower())
    bare = "".join([sign for sign in decomposed if unicodedata.category(sign) != "Mn"])
    return CONTROL.sub("", "".join([ASCII_FOR.get(sign, sign) for sign in DIGIT.sub("0", bare)]))


def main(model_path: str, tokenizer_path: str) -> None:
    model, tokenizer = kenlm.Model(model_path), sentencepiece.SentencePieceProcessor(tokenizer_path)
    for record in sys.stdin:
        pieces = tokenizer.encode_as_pieces(normalize(json.loads(record)["text"]))
        print(10 ** (-model.score(" ".join(pieces)) / (len(pieces) + 1)))


if __name__ == "__main__":
    main(*sys.argv[1:])
