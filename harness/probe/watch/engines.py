"""The inputs and outputs of Paddle Inference and ONNX Runtime."""

from __future__ import annotations

import functools
from collections import Counter
from typing import Any, Callable

import numpy as np

from .trace import MAX_CALLS, MAX_CALLS_FOR_SAMPLES, TRACE, VARIANT, by_sample, readable

Named = Callable[[], "dict[str, Any]"]

_runs: Counter[int] = Counter()


def _nudged(value: Any) -> Any:
    """An engine's weights are out of reach, so its input is moved in their place."""
    movable = isinstance(value, np.ndarray) and value.dtype.kind == "f" and value.ndim > 1
    return VARIANT._replace(ulps=1).nudged(value) if VARIANT.ulps and movable else value


def _watch_run(
    engine: Any, run: Callable[[], Any], inputs: Named, outputs: Callable[[Any], dict[str, Any]]
) -> Any:
    _runs[id(engine)] += 1
    number = _runs[id(engine)]
    if number > (MAX_CALLS_FOR_SAMPLES if TRACE.wants_samples else MAX_CALLS) or not TRACE.wanted:
        return run()
    when = f"call {number}"
    if order := list(_runs).index(id(engine)):
        when += f" of model {order + 1}"

    def record(kind: str, named: dict[str, Any]) -> list[tuple[str, np.ndarray]]:
        arrays = [(name + path, a) for name, value in named.items() for path, a in readable(value)]
        for name, array in arrays if number <= MAX_CALLS else ():
            TRACE.add_array(kind, name, when, array)
        return arrays

    samples = None
    with TRACE.writing():
        samples = by_sample(record("input", inputs()))
    result = run()
    with TRACE.writing():
        TRACE.add_samples(samples, record("forward", outputs(result)))
    return result


def watch_onnx_runtime(runtime: Any) -> None:
    session_class = runtime.InferenceSession

    def plain(value: Any) -> Any:
        return value.numpy() if isinstance(value, runtime.OrtValue) else value

    def watched(original: Any) -> Any:
        @functools.wraps(original)
        def run(session: Any, output_names: Any, *args: Any, **kwargs: Any) -> Any:
            feed = args[0] if args else kwargs.pop(next(k for k in kwargs if k.startswith("input")))
            feed = {name: _nudged(value) for name, value in feed.items()}
            names = output_names or [output.name for output in session.get_outputs()]
            return _watch_run(
                session,
                lambda: original(session, output_names, feed, *args[1:], **kwargs),
                lambda: {name: plain(feed[name]) for name in sorted(feed)},
                lambda result: dict(zip(names, map(plain, result))),
            )

        return run

    for name in ("run", "run_with_ort_values"):
        setattr(session_class, name, watched(getattr(session_class, name)))
    bound = session_class.run_with_iobinding

    @functools.wraps(bound)
    def run_with_iobinding(session: Any, iobinding: Any, *args: Any, **kwargs: Any) -> Any:
        def outputs(_: Any) -> dict[str, Any]:
            return {f"output {n}": a for n, a in enumerate(iobinding.copy_outputs_to_cpu(), 1)}

        return _watch_run(
            session, lambda: bound(session, iobinding, *args, **kwargs), dict, outputs
        )

    session_class.run_with_iobinding = run_with_iobinding
    if VARIANT.plain_kernels:
        _disable_fusions(runtime)


def _disable_fusions(runtime: Any) -> None:
    """ONNX Runtime's other kernel path."""
    original = runtime.InferenceSession.__init__

    @functools.wraps(original)
    def init(
        session: Any, path_or_bytes: Any, sess_options: Any = None, *args: Any, **kwargs: Any
    ) -> None:
        options = sess_options or runtime.SessionOptions()
        if not options.optimized_model_filepath:
            options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
        original(session, path_or_bytes, options, *args, **kwargs)

    runtime.InferenceSession.__init__ = init


def watch_paddle_inference(paddle: Any) -> None:
    original = paddle.inference.Predictor.run

    def run(predictor: Any, *args: Any, **kwargs: Any) -> Any:
        given = next(iter((*args, *kwargs.values())), None)
        handles = (
            {} if given else {n: predictor.get_input_handle(n) for n in predictor.get_input_names()}
        )
        for handle in handles.values() if VARIANT.ulps else ():
            handle.copy_from_cpu(_nudged(handle.copy_to_cpu()))

        def inputs() -> dict[str, Any]:
            if given:
                return dict(zip(predictor.get_input_names(), given))
            return {name: handle.copy_to_cpu() for name, handle in handles.items()}

        def outputs(result: Any) -> dict[str, Any]:
            names = predictor.get_output_names()
            if given:
                return dict(zip(names, result))
            return {name: predictor.get_output_handle(name).copy_to_cpu() for name in names}

        return _watch_run(predictor, lambda: original(predictor, *args, **kwargs), inputs, outputs)

    paddle.inference.Predictor.run = run
