"""PaddleOCR's tools/eval.py, unchanged, but noting the texts that its metric is given."""

import atexit
import json
import runpy
import sys
from pathlib import Path
from typing import Any

if __name__ == "__main__":
    peer = sys.argv.pop(1)
    sys.path.insert(0, peer)
    from ppocr.metrics.rec_metric import RecMetric

    texts = list[str]()
    score = RecMetric.__call__

    def noting(self: Any, results: Any, *rest: Any) -> Any:
        texts.extend(text for text, _ in results[0])
        return score(self, results, *rest)

    RecMetric.__call__ = noting
    atexit.register(lambda: Path("peer-texts.json").write_text(json.dumps(texts)))
    runpy.run_path(f"{peer}/tools/eval.py", run_name="__main__")
