"""All that the harness knows of text recognition: greedy decoding, misread words, labelled sets."""

SIMILARITY_METRIC = "norm_edit_dis"
