"""What each command does with its parsed arguments."""

from argparse import Namespace

from rscan.results import Results


def open_results(arguments: Namespace, writes: bool = True) -> Results | None:
    if not (arguments.results and writes):
        return None
    results = Results(arguments.results)
    results.clear()
    return results
