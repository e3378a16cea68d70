import json
import shutil
import sys
from pathlib import Path

import pytest
from support import ROOT, SAVED_FORMS, SHARED, needs_shared, read_csv, write_suite

OURS = (ROOT / "test_configs/robustscanner/train_infer_python.txt").read_text()
MATRIX = """inference:infer.py
--use_gpu:False|True
--enable_mkldnn:False
--cpu_threads:1
--rec_batch_num:8
--use_tensorrt:False
--precision:{}
--rec_model_dir:
--image_dir:./images
"""
PTQ = f"""=====kl_quant_params=====
model_name:m_KL
python:python3.7
Global.pretrained_model:
Global.save_inference_dir:null
infer_model:./float
infer_export:convert.py -c m.yml -o
infer_quant:True
{MATRIX.format("int8")}null:null
--benchmark:True
"""
INFERENCE = f"""=====m=====
model_name:m
python:python3.7
infer_model:./float
infer_export:null
infer_quant:False
{MATRIX.format("fp32")}--det_model_dir:./det
--benchmark:True
null:null
"""
ONNX = """=====paddle2onnx_params=====
model_name:m_rec
python:python3.7
2onnx: bin/paddle2onnx
--det_model_dir:
--model_filename:inference.pdmodel
--params_filename:inference.pdiparams
--det_save_file:
--rec_model_dir:./float
--rec_save_file:./onnx/model.onnx
--opset_version:10
--enable_onnx_checker:True
inference:infer.py
--use_gpu:True|False
--det_model_dir:
--rec_model_dir:
--image_dir:./images
"""
BENCHMARK = """=====train_benchmark_params=====
batch_size:8|16
fp_items:fp32
epoch:2
--profiler_options:batch_range=[10,20];state=GPU
flags:FLAGS_a=0.0;FLAGS_b=4
"""
# A model is a file that holds a scale and a noise, which the converters take from the environment.
CONVERT = """
import os, pathlib, sys
if "--help" in sys.argv: sys.exit(print("usage: [--help] [--model_dir DIR]"))
assert not any("dev_version" in word for word in sys.argv)
target = pathlib.Path(next(w for w in sys.argv if "save_" in w).partition("=")[2])
target = target if target.suffix else target / "model.onnx"
target.parent.mkdir(exist_ok=True)
target.write_text(os.environ.get("MODEL", "1 0"))
"""
INFER = """
import pathlib, sys, numpy as np, onnxruntime
from onnx import TensorProto, helper, numpy_helper
path = pathlib.Path(next(w for w in sys.argv if "rec_model_dir" in w).partition("=")[2])
scale, noise = map(float, (path if path.suffix else path / "model.onnx").read_text().split())
x, w, error = np.random.RandomState(0).randn(3, 16, 16).astype("f")
port = lambda name: helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, 16])
weights = [numpy_helper.from_array(scale * w + noise * error, "w")]
nodes = [helper.make_node("MatMul", ["x", "w"], ["z"])]
last = {2: ("Transpose", {}), 3: ("ReduceMax", {"axes": [1]})}.get(scale, ("Identity", {}))
nodes.append(helper.make_node(last[0], ["z"], ["y"], **last[1]))
output = helper.make_tensor_value_info("y", TensorProto.FLOAT, None)
graph = helper.make_graph(nodes, "g", [port("x")], [output], weights)
model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 14)])
onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x[:12]})
"""


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    return path


def training(script="s.py", more=""):
    lines = OURS.splitlines()[:51]
    lines[3:5] = "gpu_list:0|0,1", "Global.use_gpu:True|True"
    lines[15] = f"norm_train:{script}"
    return "\n".join(lines) + "\n" + more


def commands(harness, *words, code=0):
    steps = json.loads(harness("plan", *words, "--json", code=code).out)
    return [" ".join(step["argv"]) for step in steps]


def rows(check):
    return [r for r in read_csv("reports/latest/results.csv") if r["check"].startswith(check)]


@pytest.fixture
def project():
    pytest.importorskip("onnxruntime")
    write("infer.py", INFER)
    write("convert.py", CONVERT)
    write("float/model.onnx", "1 0")
    Path(write("bin/paddle2onnx", f"#!{sys.executable}\n{CONVERT}")).chmod(0o755)


def test_the_commands_of_each_kind(harness):
    assert commands(harness, write("a.txt", ONNX)) == [
        "bin/paddle2onnx --model_dir=./float --model_filename=inference.pdmodel "
        "--params_filename=inference.pdiparams --save_file=./onnx/model.onnx --opset_version=10 "
        "--enable_onnx_checker=True --enable_dev_version=False",
        "python3.7 infer.py --use_gpu=False --image_dir=./images --rec_model_dir=./float",
        *(
            f"python3.7 infer.py --use_gpu={wish} --image_dir=./images "
            "--rec_model_dir=./onnx/model.onnx --use_onnx=True"
            for wish in (True, False)
        ),
    ]
    cpu = "python3.7 infer.py --use_gpu=False --enable_mkldnn=False --cpu_threads=1"
    gpu = "python3.7 infer.py --use_gpu=True --use_tensorrt=False"
    assert commands(harness, write("b.txt", PTQ)) == [
        "python3.7 convert.py -c m.yml -o Global.pretrained_model=./float "
        "Global.save_inference_dir=./float_klquant",
        f"{cpu} --rec_model_dir=./float --rec_batch_num=8 --image_dir=./images --precision=fp32",
        f"{cpu} --rec_model_dir=./float_klquant --rec_batch_num=8 --image_dir=./images "
        "--precision=int8",
        f"{gpu} --precision=int8 --rec_model_dir=./float_klquant --rec_batch_num=8 "
        "--image_dir=./images",
    ]
    assert commands(harness, write("c.txt", INFERENCE)) == [
        f"{cpu} --rec_model_dir=./float --rec_batch_num=8 --det_model_dir=./det "
        "--image_dir=./images --benchmark=True --precision=fp32",
        f"{gpu} --precision=fp32 --rec_model_dir=./float --rec_batch_num=8 --image_dir=./images "
        "--benchmark=True --det_model_dir=./det",
    ]


@pytest.mark.parametrize("text", [ONNX, PTQ, INFERENCE], ids=["onnx", "ptq", "inference"])
def test_a_short_kind_as_saved_and_with_a_line_too_few(harness, text):
    clean = commands(harness, write("c.txt", text))
    for saved in SAVED_FORMS.values():
        Path("c.txt").write_bytes(saved(text))
        assert commands(harness, "c.txt") == clean
    lines = text.splitlines(keepends=True)
    for number in range(1, 15):
        assert (
            "c.txt"
            in harness(
                "plan", write("c.txt", "".join(lines[:number] + lines[number + 1 :])), code=2
            ).err
        )


def test_quantising_takes_the_gpu_that_its_config_asks_for(harness):
    write("m.yml", "Global: {use_gpu: true}")
    assert "(export, gpu)" in harness("plan", write("c.txt", PTQ)).out
    assert commands(harness, "c.txt", "--on-cpu")[0].endswith(" Global.use_gpu=False")


@pytest.mark.parametrize(
    ("text", "sound", "broken"),
    [(ONNX, "1 0", "1 0.01"), (PTQ, "1 0.2", "0 1")],
    ids=["onnx", "ptq"],
)
def test_a_model_is_held_to_its_float_one_with_no_golden(
    harness, project, monkeypatch, text, sound, broken
):
    for model, code, status in ((sound, 0, "passed"), (broken, 1, "failed")):
        monkeypatch.setenv("MODEL", model)
        harness("run", write("c.txt", text), "--on-cpu", code=code)
        assert [row["status"] for row in rows("agrees")] == [status]
    (status_file,) = Path("test_tipc/output").rglob("results_*.log")
    assert len(status_file.read_text().splitlines()) == 4  # the float model is not the driver's


def test_a_converted_model_gets_goldens(harness, project):
    harness("golden", "update", write("c.txt", ONNX), "--on-cpu")
    harness("run", "c.txt", "--on-cpu")
    assert [row["status"] for row in rows("watch")] == ["passed"] * 4


def test_benchmark_train_s_commands(harness):
    write("c.txt", training(more=BENCHMARK))
    start = (
        "Global.use_gpu=True Global.save_model_dir=./test_tipc/output/rscan_lite/benchmark_train"
    )
    first, second = commands(harness, "c.txt", "benchmark_train")
    assert f"--gpus=0,1,2,3 s.py {start}/norm_train_gpus_0,1,2,3_autocast_fp32 " in first
    assert "Global.epoch_num=2 " in first
    assert second.endswith("batch_size_per_card=16")
    profiled, timed = commands(harness, "c.txt", "benchmark_train", "dynamic_bs4_fp16_DP_N1C1")
    assert profiled == f"{timed} --profiler_options=batch_range=[10,20];state=GPU"
    assert "batch_size_per_card=4 Global.use_amp=True" in timed
    assert "epoch_num=16" in commands(harness, "c.txt", "--case=dynamic_bs4_fp32_DP_N1C8")[0]
    assert "no benchmark case" in harness("plan", "c.txt", "benchmark_train", "fast", code=2).err
    write("c.txt", training())
    assert "no train_benchmark_params" in harness("plan", "c.txt", "benchmark_train", code=2).err


def test_throughput_is_reported_and_held_to_a_baseline(harness, monkeypatch):
    script = "import os\nassert os.environ['FLAGS_b'] == '4'\n"
    write("s.py", script + "for n in os.environ['IPS'].split(): print(f'ips: {n} samples/s')")
    words = "run", write("c.txt", training(more=BENCHMARK)), "benchmark_train", "--on-cpu"
    monkeypatch.setenv("IPS", "1 2 30 50")
    assert "40.0 samples/s" in harness(*words, "--out=fast").out
    for name in ("results.csv", "summary.md", "report.html"):
        assert "40.0 samples/s" in Path("fast", name).read_text().replace("\\", "")
    monkeypatch.setenv("IPS", "1 2 20")
    assert "50.0% of 40" in harness(*words, "--baseline=fast", code=1).out
    monkeypatch.setenv("IPS", "1 2")
    assert "are warm-up" in harness(*words, code=1).out


def test_a_folder_is_one_run(harness, project):
    write("all/m/model_linux_gpu_normal_normal_infer_python_linux_gpu_cpu.txt", INFERENCE)
    write("all/m/model_linux_gpu_normal_normal_infer_cpp_linux.txt", "=====cpp_infer_params=====\n")
    write("all/m/labels.txt", "a.png\tword\n")
    write("all/nlp/train_infer_python.txt", training().replace("Global.use_gpu:", "--device:"))
    harness("run", "all", "--on-cpu")
    cpp, nlp = rows("config")
    assert (cpp["status"], nlp["status"]) == ("skipped", "skipped")
    assert "C++" in cpp["message"]
    assert "PaddleNLP's dialect" in nlp["message"]
    assert "init -- bash test_tipc/" in nlp["message"]
    write("all/bad/train_pact_infer_python.txt", "")
    shown = harness("run", "all", "--on-cpu", code=1).out
    assert shown.index("is empty") < shown.index("[1/1] passed")
    assert [row["suite"] for row in rows("") if row["status"] == "failed"] == ["bad"]
    assert 'id="suites"' in Path("reports/latest/report.html").read_text()
    harness("golden", "update", "all", "--on-cpu")
    shutil.rmtree("all/m")
    assert "no config there can run" in harness("run", "all", code=2).err


@needs_shared
def test_the_stock_folder_plans_but_for_its_two_malformed_files(harness):
    shown = harness("plan", SHARED / "tipc/configs", "--json", code=1)
    assert len({step["name"].partition("/")[0] for step in json.loads(shown.out)}) == 74
    assert shown.err.count("malformed: ") == 2
    refused = harness("plan", SHARED / "cases/files/paddlenlp_dialect.txt", code=2)
    assert "PaddleNLP's dialect" in refused.err


def test_a_mode_may_follow_the_config_or_be_the_suite_s_only_one(harness):
    write("c.txt", OURS)
    expected = commands(harness, "c.txt", "--mode=whole_infer")
    assert commands(harness, "c.txt", "--threads=1", "whole_infer") == expected
    assert commands(harness, "c.txt", "whole_infer") == expected != commands(harness, "c.txt")
    for words, cause in (
        (["whole_infer", "--mode=lite_train_lite_infer"], "contradicts"),
        (["whole_infer", "0"], "CUDA_VISIBLE_DEVICES"),
        (["lite_train_lite_infr"], "Did you mean lite_train_lite_infer"),
    ):
        assert cause in harness("plan", "c.txt", *words, code=2).err
    write_suite({"a": {"run": "echo {mode}"}}, modes=["whole_infer"])
    assert commands(harness, "suite.yaml") == ["echo whole_infer"]
    assert "has no" in harness("plan", "suite.yaml", "lite_train_lite_infer", code=2).err


def test_what_is_missing_is_listed_before_anything_runs(harness):
    write("tools/train.py", "from lib import data\ntry: import optional\nexcept ImportError: pass")
    write("lib/__init__.py", "")
    write("lib/data.py", "import os, no_such_library")
    write(
        "tools/infer.py", "def f(args):\n if args.benchmark: import auto_log\n if args.x: import y"
    )
    write("data/labels.txt", "a.png\tword\n")
    write(
        "m.yml",
        "Global: {pretrained_model: ./weights/start, save_model_dir: ./out, infer_img: doc/a.png}\n"
        "Train: {dataset: {data_dir: ./data, label_file_list: [./data/labels.txt]}}\n"
        "Eval: {dataset: {data_dir: ./data, label_file_list: [./old.txt]}}\n",
    )
    lines = training(
        "tools/train.py -c m.yml -o Eval.dataset.label_file_list=[./new.txt]"
    ).splitlines()
    lines[9], lines[11] = "Global.pretrained_model:null", "train_infer_img_dir:./data"
    lines[23], lines[29] = "eval:null", "norm_export:tools/export.py"
    lines[39], lines[49] = "inference:tools/infer.py", "--benchmark:True"
    shown = harness("run", write("c.txt", "\n".join(lines)), "--on-cpu", code=1).out
    listed = [
        line.strip().partition(", for ")[0] for line in shown.partition("[1/")[0].splitlines()
    ]
    assert listed[1:] == [
        "data data/a.png (the first image of data/labels.txt)",
        "data new.txt",
        "module auto_log (not needed with --set benchmark=False)",
        "module no_such_library",
        "script tools/export.py",
        "weights weights/start",
    ]
    assert "Missing: " in rows("exit")[0]["message"]
    write("weights/start.pdparams", "")
    again = harness("plan", "c.txt", "--set=benchmark=False").err
    assert "new.txt" in again
    assert "auto_log" not in again
    assert "weights" not in again


def test_a_crash_names_the_project_s_last_line_and_the_library(harness):
    write("tools/train.py", "import yaml\n\ndef read():\n    yaml.safe_load(1)\n\nread()\n")
    harness("run", write("c.txt", training("tools/train.py")), "--on-cpu", code=1)
    assert "Raised at: tools/train.py:4, inside yaml" in rows("exit")[0]["message"]


@pytest.mark.parametrize(
    ("model", "shape"), [("2 0", "[16, 12], not [12, 16]"), ("3 0", "[1] for")]
)
def test_an_output_of_another_shape_is_red(harness, project, monkeypatch, model, shape):
    monkeypatch.setenv("MODEL", model)
    harness("run", write("c.txt", ONNX), "--on-cpu", code=1)
    (row,) = rows("agrees")
    assert row["status"] == "failed"
    assert shape in row["message"]


def test_a_script_that_prints_its_error_and_exits_0_has_failed(harness):
    caught = (
        "import traceback\ntry: [][1]\nexcept IndexError as e:\n traceback.print_exc(); print(e)\n"
    )
    write("infer.py", caught)
    shown = harness("run", write("c.txt", INFERENCE), "--on-cpu", code=1).out
    assert "it exited 0 after IndexError: list index out of range. Raised at: infer.py:2" in shown
    at_exit = "class A:\n def __del__(self): 1 / 0\na = A()"
    write("infer.py", caught + "print('a\\nb\\nc')\n" + at_exit)
    harness("run", "c.txt", "--on-cpu")


def test_a_mistyped_line_of_epochs_is_not_dropped_in_silence(harness):
    def planned(line, code):
        lines = training().splitlines()
        lines[6] = line
        Path("c.txt").write_text("\n".join(lines), encoding="utf-8")
        return harness("plan", "c.txt", code=code).err

    assert "c.txt:7: there is no mode" in planned("Global.epoch_num:lite_train_lite_infr=3", 2)
    assert "full-width" in planned("Global.epoch_num\uff1alite_train_lite_infer=3", 2)
    assert "write lite_train_lite_infer=3" in planned("Global.epoch_num:3", 0)
    assert "warning" not in planned("Global.epoch_num:lite_train_infer=3", 0)


def test_a_run_that_quantises_into_its_model_s_folder_can_be_resumed(harness, project):
    harness("run", write("c.txt", PTQ.replace("./float", "./float/")), "--on-cpu")
    assert Path("float/_klquant").is_dir()
    harness("run", "--resume", "reports/latest")
