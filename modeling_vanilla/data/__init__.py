"""From files and datasets to clean pairs, a tokenizer and packed batches."""
