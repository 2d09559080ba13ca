"""BLEU, chrF and error rates, and whether a gain is more than chance."""
