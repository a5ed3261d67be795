"""From schedules to LLVM text. No decision about loops or memory layout is made here."""
