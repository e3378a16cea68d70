"""RobustScanner in Paddle. Attribute names are the keys of PaddleOCR's checkpoints."""
