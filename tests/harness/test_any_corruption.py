"""For generated results, any one corruption beyond the limit is red, and none is green."""

import copy
import shutil
from pathlib import Path

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import leave, leaving, results, write_suite

LIMIT = 1e-3
CHECKS = [
    {"tensors": {"name": "logits", "golden": "g/t.npz", "atol": LIMIT}},
    {"fingerprints": {"group": "layer", "golden": "g/t.npz", "rtol": LIMIT}},
    {"samples": {"golden": "g/s.csv", "atol": LIMIT}},
    {"curve": {"golden": "g/c.csv", "rtol": LIMIT}},
    {"metrics": {"golden": "g/m.json", "names": ["acc", "loss"], "atol": LIMIT}},
]
ARRAYS = ("logits", "layer/a", "layer/b")


def generated(random, texts, dtype):
    count = len(texts)
    shape = (count, *random.integers(2, 5, random.integers(1, 3)))
    ids = [f"s{n}" for n in random.integers(0, 2 * count, count)]
    return {
        "metrics": {"acc": random.uniform(0.1, 0.9), "loss": random.uniform(1, 9)},
        "samples": [
            [i, f"<{t}>", f"[{t}]", random.uniform(0.1, 0.9), bool(random.integers(2))]
            for i, t in zip(ids, texts, strict=True)
        ],
        "curve": [[step, random.uniform(1, 9), random.uniform(1, 9)] for step in range(count)],
        "ids": ids,
        "logits": (random.normal(size=shape) * 9).astype(dtype),
        **{name: random.uniform(-1, 1, (count, 9)).astype("f4") for name in ARRAYS[1:]},
    }


def write(folder, files):
    files = dict(files)
    if rows := files.get("curve"):
        header = ("step", "loss", "norm")[: len(rows[0])]
        files["curve"] = "\n".join(",".join(map(str, row)) for row in (header, *rows))
    leave(folder, **files)


def corruptions(clean, random):
    """Each is a change of a copy of the files, by its name."""
    row = int(random.integers(len(clean["ids"])))

    def cell(table, column, change):
        def corrupt(files):
            files[table][row][column] = change(files[table][row][column])

        return corrupt

    def whole(name, change):
        return lambda files: files.update({name: change(files[name])})

    def moved(array):
        array.flat[random.integers(array.size)] += max(3 * LIMIT, array.dtype.kind == "i")
        return array

    for name in ARRAYS:
        yield f"{name} value", whole(name, moved)
        yield f"{name} NaN", whole(name, lambda a: np.where(a == a.flat[0], np.nan, a))
        yield f"{name} row", whole(name, lambda a: np.delete(a, row, 0))
        yield f"{name} column", whole(name, lambda a: a[..., 1:])
        yield f"{name} type", whole(name, lambda a: a.astype("f8" if a.dtype == "f4" else "f4"))
    yield "id", whole("ids", lambda ids: [*ids[:row], "other", *ids[row + 1 :]])
    for column, name in enumerate(("id", "label", "text")):
        yield f"sample {name}", cell("samples", column, lambda text: f"{text}x")
    yield "confidence", cell("samples", 3, lambda value: value + 2 * LIMIT)
    yield "correct", cell("samples", 4, lambda value: not value)
    for column in range(5):
        yield f"empty cell {column}", cell("samples", column, lambda _: "")
        blank = whole("samples", lambda t, c=column: [[*r[:c], "", *r[c + 1 :]] for r in t])
        yield f"empty column {column}", blank
    for table in ("samples", "curve"):
        yield f"{table} row lost", lambda files, table=table: files[table].pop(row)
        yield f"{table} row twice", whole(table, lambda rows: [*rows, rows[row]])
    for column in range(3):
        yield f"curve value {column}", cell("curve", column, lambda v: v * (1 + 2 * LIMIT) + 1e-9)
    yield "curve column", whole("curve", lambda rows: [r[:2] for r in rows])
    for name in ("acc", "loss"):
        yield f"{name} value", whole("metrics", lambda m, n=name: m | {n: m[n] - 2 * LIMIT})
        yield f"{name} type", whole("metrics", lambda m, n=name: m | {n: str(m[n])})
    for name in clean:
        yield f"no {name}", lambda files, name=name: files.pop(name)
    yield "no tensors", lambda files: [files.pop(name) for name in ("ids", *ARRAYS)]


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    seed=st.integers(0, 2**32),
    texts=st.lists(
        st.text(st.characters(exclude_categories=["Cs", "Cc"]) | st.just("\n"), max_size=6),
        min_size=2,
        max_size=30,
    ),
    dtype=st.sampled_from(["f4", "f8", "i8"]),
)
def test_the_whole_judge(harness, seed, texts, dtype):
    shutil.rmtree("g", ignore_errors=True)
    random = np.random.default_rng(seed)
    clean = generated(random, texts, dtype)
    write("clean", clean)
    steps = {"clean": leaving("clean", checks=CHECKS)}
    harness("golden", "update", write_suite(steps))
    harness("run", "suite.yaml")
    for title, corrupt in corruptions(clean, random):
        name = title.replace(" ", "-").replace("/", "-")
        corrupt(files := copy.deepcopy(clean))
        write(Path("cases", name), files)
        steps[name] = leaving(f"cases/{name}", checks=CHECKS)
    harness("run", write_suite(steps), code=1)
    failed = {step for (step, _), row in results().items() if row["status"] == "failed"}
    assert failed == steps.keys() - {"clean"}
