"""Speed and memory beside a PaddleOCR checkout, as ratios within one run."""
