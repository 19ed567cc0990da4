#!/bin/sh
# Builds the committed eBPF object. Debian 12's clang-14, llvm-14 and libbpf-dev give the same bytes every time.
set -eu
cd "$(dirname "$0")/../native/linux/bpf"
clang-14 -target bpfel -O2 -g -Wall -Werror -fdebug-compilation-dir=. -fdebug-prefix-map="$PWD"=. \
  -I"/usr/include/$(uname -m)-linux-gnu" -c activity.bpf.c -o activity.bpf.o
llvm-strip-14 --strip-debug activity.bpf.o
