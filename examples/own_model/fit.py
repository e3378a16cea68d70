"""A stand-in for your own program: it fits a line, and knows nothing of the harness."""

import sys
from pathlib import Path

import numpy as np

x = np.linspace(-1, 1, 50)
y = 3 * x + 0.1 * np.sin(20 * x)
command, weights = sys.argv[1], Path(sys.argv[2])
if command == "train":
    slope = 0.0
    for step in range(1, 41):
        slope -= 0.5 * np.mean(2 * (slope * x - y) * x)
        print(f"step {step}, loss: {np.mean((slope * x - y) ** 2):.6f}")
    weights.write_text(str(slope))
else:
    outputs = float(weights.read_text()) * x
    print(f"acc: {np.mean(np.abs(outputs - y) < 0.09)}")
    np.savez(Path(sys.argv[3], "tensors.npz"), outputs=outputs)
