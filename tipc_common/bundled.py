"""Where `golden/` and `test_configs/` are: in the checkout, or inside the installed wheel."""

from pathlib import Path

INSTALLED_ROOT = Path(__file__).resolve().parent / "_bundled"
ROOT = INSTALLED_ROOT if INSTALLED_ROOT.is_dir() else Path(__file__).resolve().parent.parent
