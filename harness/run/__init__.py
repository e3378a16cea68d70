"""One run from start to finish: it joins planning, execution and judging."""
