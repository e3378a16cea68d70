"""RobustScanner stated a second time, in PyTorch. It shares no model code with `rscan.model`."""
