"""RobustScanner in Paddle. `rscan.api` reads images; `rscan.cli` is the command line."""
