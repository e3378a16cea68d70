"""Code that runs inside the tested program. It needs only NumPy, and nothing else of ours."""
