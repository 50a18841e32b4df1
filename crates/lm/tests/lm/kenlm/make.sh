#!/bin/sh
# Makes the files of this folder with `lm` and the build_binary of KenLM 0.3.0, which must have been
# configured with -DKENLM_MAX_ORDER=10.
set -eu
lm train harbour.txt --order 4 -o 4.arpa
lm train harbour.txt --order 10 -o 10.arpa
build_binary probing 4.arpa probing.bin
build_binary -v -p 1.1 probing 4.arpa probing-no-words.bin
build_binary probing 10.arpa probing-order-10.bin
build_binary trie 4.arpa trie.bin
build_binary trie 10.arpa trie-order-10.bin
build_binary -a 255 trie 4.arpa trie-arrays.bin
build_binary -v -a 2 -q 6 -b 5 trie 4.arpa trie-quantised-arrays-no-words.bin
# A popular wav2vec2 recipe lists </s> twice.
lm train harbour.txt --order 4 --tokenizer text -o text.arpa
awk -F '\t' '/^ngram 1=/ { $0 = "ngram 1=" substr($0, 9) + 1 } 1; $2 == "</s>"' text.arpa > twice.arpa
build_binary trie twice.arpa trie-repeated-end.bin
build_binary -v trie twice.arpa trie-repeated-end-no-words.bin
rm ./*.arpa
