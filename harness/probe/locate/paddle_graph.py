"""A graph in Paddle Inference."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from .flow import Flow, as_array
from .graph import Feed, Graph, IsSound, Outputs, guilty_pass, logged

PASS_IN_LOG = r"Running (?:PIR|IR) pass \[(\w+)\]"
# As an operator's type, in protobuf or in JSON. Paddle 2's table of versions names them all anyway.
_QUANTISED = re.compile(rb'(\x1a.|"\d\.)((de)?quantize_linear|fake_\w*quantize)', re.DOTALL)


class PaddleGraph(Graph):
    engine = "Paddle Inference"

    def __init__(self, config: Any) -> None:
        self.paddle = sys.modules["paddle"]
        self.config = config

    @classmethod
    def of_file(cls, path: str) -> PaddleGraph:
        weights = str(Path(path).with_suffix(".pdiparams"))
        graph = cls(sys.modules["paddle"].inference.Config(path, weights))
        graph.config = graph._plain_config()
        return graph

    def _config(self, onednn: bool = True, without: Sequence[str] = ()) -> Any:
        config = self.paddle.inference.Config(self.config)
        config.set_cpu_math_library_num_threads(1)  # a fork has lost its other threads
        config.enable_save_optim_model(False)
        if not onednn:
            config.disable_mkldnn()
        for name in without:
            config.delete_pass(name)
        return config

    def _plain_config(self) -> Any:
        config = self._config(onednn=False)
        config.disable_gpu()
        config.switch_ir_optim(False)
        config.enable_memory_optim(False)
        return config

    def _predictor(self, config: Any) -> Any:
        return self.paddle.inference.create_predictor(config)

    @cached_property
    def _plain(self) -> Any:
        """Making a predictor takes far longer than running it."""
        return self._predictor(self._plain_config())

    def _outputs(self, predictor: Any, feed: Feed) -> Outputs:
        for name, array in feed.items():
            predictor.get_input_handle(name).copy_from_cpu(array.copy())
        predictor.run()
        return [predictor.get_output_handle(n).copy_to_cpu() for n in predictor.get_output_names()]

    def _program(self) -> bytes:
        if not self.config.model_from_memory():
            return Path(self.config.prog_file()).read_bytes()
        try:
            return str(self.config.prog_file()).encode()
        except UnicodeDecodeError as error:  # the binding takes the bytes for a file's name
            return error.object

    def input_names(self) -> list[str]:
        return list(self._plain.get_input_names())

    def is_rounded(self) -> bool:
        return bool(_QUANTISED.search(self._program()))

    def run(self, feed: Feed) -> Outputs:
        return self._outputs(self._predictor(self._config()), feed)

    def run_plain(self, feed: Feed) -> Outputs:
        return self._outputs(self._plain, feed)

    def follow(self, feed: Feed, flow: Flow) -> list[str]:
        predictor = self._predictor(self._plain_config())
        if hasattr(predictor, "register_input_hook"):
            hooks = _Hooks(flow)
            predictor.register_input_hook(hooks.took)
            predictor.register_output_hook(hooks.gave)
        else:
            predictor.register_output_hook(_OutputHook(flow, self._operators()).gave)
        self._outputs(predictor, feed)
        return list(predictor.get_output_names())

    def _operators(self) -> list[Any]:
        program = self.paddle.base.core.ProgramDesc(self._program())  # it owns the block's memory
        block = program.block(0)
        operators = (block.op(at) for at in range(block.op_size()))
        return [(op.input_arg_names(), op.output_arg_names()) for op in operators]

    def suspects(self, feed: Feed, is_sound: IsSound) -> Iterator[str]:
        def is_sound_with(config: Any) -> bool:
            return is_sound(self._outputs(self._predictor(config), feed))

        if self.config.use_gpu():
            yield "the GPU's kernels, or their optimisation"
            return
        needs_onednn = self.config.mkldnn_enabled() and is_sound_with(self._config(onednn=False))
        if needs_onednn:
            yield "oneDNN (MKL-DNN)"
        # The program's config may have its log off, for good.
        talkative = self.paddle.inference.Config(self.config.prog_file(), self.config.params_file())
        talkative.enable_mkldnn() if needs_onednn else talkative.disable_mkldnn()
        passes = logged(lambda: self._predictor(talkative), PASS_IN_LOG)
        passes = [name for name in passes if "shadow" not in name]  # no graph runs without those
        if guilty := guilty_pass(
            passes, lambda some: is_sound_with(self._config(needs_onednn, without=some))
        ):
            yield f"the pass {guilty}" + (", with oneDNN (MKL-DNN)" if needs_onednn else "")


def _add(flow: Flow, key: str, tensor: Any, op: str, parents: list[int], name: str) -> None:
    with suppress(ValueError, RuntimeError):  # operators also give tensors that hold nothing
        if tensor._is_initialized():
            flow.add(key, as_array(tensor), op, parents, name)


class _OutputHook:
    """Paddle 2 reports only outputs, so the program says what each was computed from."""

    def __init__(self, flow: Flow, operators: list[Any]) -> None:
        self.flow = flow
        self.operators = operators
        self.at = 0
        self.parents: list[int] = []
        self.unreported: set[str] = set()

    def gave(self, op: str, key: str, tensor: Any) -> None:
        if key not in self.unreported:
            ahead = range(self.at, len(self.operators))
            at = next((at for at in ahead if key in self.operators[at][1]), None)
            if at is None:
                return
            inputs, outputs = self.operators[at]
            self.at = at + 1
            self.parents = self.flow.parents(inputs)
            self.unreported = set(outputs)
        self.unreported.discard(key)
        _add(self.flow, key, tensor, op, self.parents, key)


class _Hooks:
    """Paddle 3 reports an operator's inputs and then its outputs, but never a list of tensors."""

    def __init__(self, flow: Flow) -> None:
        self.flow = flow
        self.inputs: dict[str, list[int]] = {}  # by node
        self.node = ""
        self.has_given = True
        self.silent = ""  # the last node that gave a list, such as a split
        self.listed: list[int] = []  # values that were put in a list, for the next operator
        self.seen: set[str] = set()

    def _enter(self, node: str) -> None:
        if not self.has_given and "combine" in self.node:
            self.listed += self.inputs[self.node]
        elif not self.has_given:
            self.silent = self.node
        self.node = node
        self.has_given = False
        self.inputs[node] = []

    def took(self, node: str, key: str, tensor: Any) -> None:
        if node != self.node or self.has_given:
            self._enter(node)
        if key not in self.seen and re.search("inner_var|block_arg", key) and self.silent:
            self._add(self.silent, key, tensor, self.inputs[self.silent])
        self.inputs[node] += self.flow.parents([key])

    def gave(self, node: str, key: str, tensor: Any) -> None:
        if node != self.node and "_instruction" not in node:  # that is a loop or a branch, ending
            self._enter(node)
        if not self.has_given:
            self.inputs[self.node] += self.listed
            self.listed = []
        self.has_given = True
        if not re.search(r"\.[wb]_\d+$", key):  # a batch norm reports its statistics too
            self._add(node, key, tensor, self.inputs.get(node, []))

    def _add(self, node: str, key: str, tensor: Any, parents: list[int]) -> None:
        self.seen.add(key)
        op = node.partition(":")[0].rpartition(".")[2].rstrip("_")
        _add(self.flow, key, tensor, op, sorted(set(parents)), node)
