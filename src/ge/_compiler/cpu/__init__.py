"""The CPU back end: explicit vector code as LLVM text, run on a pool of threads."""
