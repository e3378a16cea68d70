"""The inputs and outputs of Paddle Inference and ONNX Runtime."""

from __future__ import annotations

import os
from importlib import import_module
from typing import Any, Callable

from .. import LOCATE_VARIABLE
from ..observe.answers import note_answers
from ..observe.notebook import NOTEBOOK
from ..trace import Event, Happening, Mode
from .calls import Call
from .identity import IdentityMap, Patches
from .models import MAX_MODELS_OF_A_CLASS
from .recorder import RECORDER
from .variant import VARIANT, scrambled

_names: IdentityMap[str] = IdentityMap()
_patches = Patches()
LISTENERS: list[Callable[..., None]] = []
CONFIGS: IdentityMap[Any] = IdentityMap()  # of Paddle's predictors


def _follow_order() -> None:
    if os.environ.get(LOCATE_VARIABLE):
        import_module("..locate.rerun", __package__).rerun()


def _name(engine: Any, title: str) -> str:
    if known := _names.get(engine):
        return known
    name, count = RECORDER.numbered(title)
    if count >= MAX_MODELS_OF_A_CLASS:
        name = f"{title}#{MAX_MODELS_OF_A_CLASS} and later"
    return _names.set(engine, name)


def _watch_run(
    engine: Any,
    title: str,
    run: Callable[[], Any],
    inputs: Callable[[], dict[str, Any]],
    outputs: Callable[[Any], dict[str, Any]],
) -> Any:
    RECORDER.before_call()
    call = None
    with RECORDER.guard:
        event = Event(Happening.CALL, _name(engine, title), mode=Mode.EVALUATION)
        call = Call(RECORDER, event, inputs())
    result = run()
    with RECORDER.guard:
        if call:
            call.add_output(outputs(result), ordered=True, is_engine=True)
            RECORDER.end(call.event)
            NOTEBOOK.attempt(
                "answers", note_answers, event.subject, inputs, lambda: outputs(result)
            )
            for listener in LISTENERS:
                listener(engine, event.subject, inputs, lambda: outputs(result))
    return result


def watch_onnx_runtime(runtime: Any) -> None:
    session_class = runtime.InferenceSession
    _follow_order()

    def plain(value: Any) -> Any:
        return value.numpy() if isinstance(value, runtime.OrtValue) else value

    def title(session: Any) -> str:
        path = getattr(session, "_model_path", None)
        return os.path.basename(path) if isinstance(path, str) else "InferenceSession"  # noqa: PTH119

    def watched_run(original: Any) -> Any:
        def run(session: Any, output_names: Any, *args: Any, **kwargs: Any) -> Any:
            feed = args[0] if args else kwargs.pop(next(k for k in kwargs if k.startswith("input")))
            if RECORDER.thread.is_unwatched:  # a converter folds constants with it
                return original(session, output_names, feed, *args[1:], **kwargs)
            perturbed = {name: VARIANT.perturbed_input(value) for name, value in feed.items()}

            def outputs(result: Any) -> dict[str, Any]:
                names = output_names or [output.name for output in session.get_outputs()]
                return dict(zip(names, map(plain, result)))

            result = _watch_run(
                session,
                title(session),
                lambda: original(session, output_names, perturbed, *args[1:], **kwargs),
                lambda: {name: plain(feed[name]) for name in sorted(feed)},
                outputs,
            )
            return scrambled(result) if VARIANT.scrambled else result

        return run

    def watched_binding(original: Any) -> Any:
        def run(session: Any, iobinding: Any, *args: Any, **kwargs: Any) -> Any:
            def outputs(_: Any) -> dict[str, Any]:
                return {f"output {n}": a for n, a in enumerate(iobinding.copy_outputs_to_cpu(), 1)}

            def inputs() -> dict[str, Any]:
                RECORDER.blind_spot(f"the bound inputs of {title(session)}")
                return {}

            return _watch_run(
                session,
                title(session),
                lambda: original(session, iobinding, *args, **kwargs),
                inputs,
                outputs,
            )

        return run

    def without_fusions(original: Any) -> Any:
        """ONNX Runtime's other kernel path."""

        def init(
            session: Any, path_or_bytes: Any, sess_options: Any = None, *args: Any, **kwargs: Any
        ) -> None:
            options = sess_options or runtime.SessionOptions()
            if not options.optimized_model_filepath:
                options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
            original(session, path_or_bytes, options, *args, **kwargs)

        return init

    for name in ("run", "run_with_ort_values"):
        _patches.wrap(session_class, name, watched_run)
    _patches.wrap(session_class, "run_with_iobinding", watched_binding)
    if VARIANT.plain_kernels:
        _patches.wrap(session_class, "__init__", without_fusions)


def watch_paddle_inference(paddle: Any) -> None:
    handle_class = paddle.inference.Tensor
    read = handle_class.copy_to_cpu

    def with_config(original: Any) -> Any:
        """For create_predictor, which is given a config, and for a predictor's clone."""

        def create(source: Any, *args: Any, **kwargs: Any) -> Any:
            predictor = original(source, *args, **kwargs)
            CONFIGS.set(predictor, CONFIGS.get(source) or source)
            return predictor

        return create

    def watched_run(original: Any) -> Any:
        def run(predictor: Any, *args: Any, **kwargs: Any) -> Any:
            if RECORDER.thread.is_unwatched:
                return original(predictor, *args, **kwargs)
            given = next(iter((*args, *kwargs.values())), None)

            def inputs() -> dict[str, Any]:
                names = predictor.get_input_names()
                if given:
                    return dict(zip(names, given))
                found = {name: read(predictor.get_input_handle(name)) for name in names}
                for name, array in found.items() if VARIANT.ulps else ():
                    predictor.get_input_handle(name).copy_from_cpu(VARIANT.perturbed_input(array))
                return found

            def outputs(result: Any) -> dict[str, Any]:
                names = predictor.get_output_names()
                if given:
                    return dict(zip(names, result))
                return {name: read(predictor.get_output_handle(name)) for name in names}

            result = _watch_run(
                predictor,
                "Predictor",
                lambda: original(predictor, *args, **kwargs),
                inputs,
                outputs,
            )
            return scrambled(result) if VARIANT.scrambled else result

        return run

    _patches.wrap(paddle.inference, "create_predictor", with_config)
    _patches.wrap(paddle.inference.Predictor, "clone", with_config)
    _patches.wrap(paddle.inference.Predictor, "run", watched_run)
    if VARIANT.scrambled:
        handle_class.copy_to_cpu = lambda handle: scrambled(read(handle))
