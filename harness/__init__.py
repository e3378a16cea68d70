"""A regression harness that meets the programs it tests only through commands and files."""
