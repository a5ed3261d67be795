"""From a schedule to Triton source. It makes no decision about tiles or loops."""
