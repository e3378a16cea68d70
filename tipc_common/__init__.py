"""File handling that `rscan` and `harness` both need. It knows of neither."""
