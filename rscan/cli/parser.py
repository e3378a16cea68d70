"""The arguments of `rscan`."""

import argparse
import os
from pathlib import Path

from rscan.engines import ENGINES
from tipc_common.cli import Commands, new_parser, positive, share
from tipc_common.results import FOLDER_VARIABLE

PRECISIONS = ("fp32", "tf32", "fp16", "bf16", "int8", "fp64")
WEIGHTS = "-c rec.yml -o Global.pretrained_model=output/best_accuracy"

# PaddleOCR's flags for its detector, its classifier, its logging and its tuning.
IGNORED_FLAGS = """
    show_log ir_optim gpu_mem min_subgraph_size max_batch_size max_text_length rec_image_inverse
    vis_font_path drop_score use_pdserving use_mp total_process_num process_id page_num
    draw_img_save_dir save_crop_res crop_res_save_dir onnx_providers onnx_sess_options
    use_angle_cls cls_model_dir cls_image_shape cls_batch_num cls_thresh label_list
    det_algorithm det_model_dir det_limit_side_len det_limit_type det_box_type det_db_thresh
    det_db_box_thresh det_db_unclip_ratio det_db_score_mode use_dilation rec_char_type
"""
# Those that ask for what rscan cannot do, unless they are off.
UNSUPPORTED_FLAGS = ("use_xpu", "use_npu", "use_mlu", "use_gcu", "return_word_box")


def boolean(text: str) -> bool:
    for value, spellings in ((True, "true t yes y 1"), (False, "false f no n 0")):
        if text.lower() in spellings.split():
            return value
    raise argparse.ArgumentTypeError(f"expected True or False, found {text!r}")


def off(text: str) -> bool:
    if boolean(text):
        raise argparse.ArgumentTypeError("rscan has no such feature, so this must be False")
    return False


def first_card(text: str) -> int:
    if text != "0":
        raise argparse.ArgumentTypeError("choose the card with CUDA_VISIBLE_DEVICES")
    return 0


def _add_label_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--delimiter", help="between path and label (default: a tab, or what the file shows)")
    add("--data-dir", type=Path, help="where the paths start (default: the label file's folder)")


def _add_skipping(parser: argparse.ArgumentParser) -> None:
    purpose = "list the images that cannot be read, and go on without them"
    parser.add_argument("--skip-unreadable", action="store_true", help=purpose)


def _add_config(parser: argparse.ArgumentParser, required: bool = True) -> None:
    add = parser.add_argument
    add("-c", "--config", type=Path, required=required, help="a model config, reader or lite")
    add("-o", "--opt", nargs="*", action="extend", default=[], metavar="KEY=VALUE",
        help="override keys of the config; the last value wins")  # fmt: skip


def _add_results(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--results",
        type=Path,
        default=os.environ.get(FOLDER_VARIABLE) or None,
        metavar="DIR",
        help="write metrics.json and the other result files here (default: $TIPC_RESULTS)",
    )


# fmt: off
def _add_model_commands(commands: Commands) -> None:
    train = commands.add("train", "train:train", "Train, fine-tune or resume a model.",
                         "train -c rec.yml -o Global.save_model_dir=output")

    evaluate = commands.add("eval", "evaluate:evaluate_model",
                            "Score a checkpoint on a labelled set.",
                            f"eval {WEIGHTS} --data data/svt")
    add = evaluate.add_argument
    add("--data", type=Path, metavar="SET", help="a set's folder or label file, in place of Eval's")
    add("--engine", choices=tuple(ENGINES), help="default: the fastest one installed")
    add("--export", type=Path, metavar="DIR", help="score this export, not a checkpoint")
    add("--sample", type=positive, metavar="N", help="score only N samples, evenly spread")
    add("--tensors", action="store_true", help="also write the logits to tensors.npz")
    _add_label_options(evaluate)

    predict = commands.add("predict", "read:predict",
                           "Read images with a checkpoint; by default, with the bundled reader.",
                           "predict sign.jpg photos/ --attention pictures")
    add = predict.add_argument
    add("images", nargs="*", type=Path,
        help="images, folders or lists of images (default: Global.infer_img)")
    add("--engine", choices=tuple(ENGINES), help="default: the quickest one installed")
    add("--attention", type=Path, metavar="DIR", help="draw where each branch looked")

    for parser in (evaluate, predict):
        add = parser.add_argument
        add("--precision", choices=PRECISIONS, default="fp32", help="default: fp32")
        add("--layers", action="store_true", help="also write each layer's fingerprint (eager)")
        _add_skipping(parser)

    export = commands.add("export", "export:export",
                          "Write a model for Paddle Inference and ONNX Runtime.",
                          f"export {WEIGHTS} Global.save_inference_dir=inference --onnx")
    add = export.add_argument
    add("--onnx", action="store_true", help="also write inference.onnx")
    add("--precision", choices=("fp32", "int8"), default="fp32",
        help="int8 also writes inference.int8.onnx")
    add("--calibration", type=Path, metavar="PATH",
        help="images or a set to calibrate int8 on (default: the config's Train set)")

    for parser in (train, evaluate, predict, export):
        _add_config(parser, required=parser is not predict)
        _add_results(parser)


def _add_extract(commands: Commands) -> None:
    extract = commands.add("extract", "extract:extract",
                           "Take one model out of a checkpoint of several, as from a distillation.",
                           "extract output/best_accuracy Student. --out student")
    add = extract.add_argument
    add("checkpoint", metavar="CHECKPOINT")
    add("prefix", metavar="NAME", help="with which the names of its weights begin")
    add("--out", type=Path, required=True, metavar="PREFIX", help="the checkpoint to write")


def _add_init(commands: Commands) -> None:
    init = commands.add("init", "init:init",
                        "Write a config, a suite and a CI workflow for your own recogniser.",
                        "init ocr --data sets/invoices --checkpoint output/best_accuracy")
    add = init.add_argument
    add("folder", type=Path, metavar="DIR", help="for rec.yml and suite.yaml")
    add("--data", type=Path, action="append", required=True, metavar="SET",
        help="a label file, a set, or a folder of sets; it may be repeated")
    add("--train", type=Path, metavar="SET", help="to fine-tune on (default: the first of --data)")
    add("--checkpoint", metavar="PREFIX", help="default: the config's, or the bundled reader")
    _add_config(init, required=False)


def _add_infer(commands: Commands) -> None:
    infer = commands.add("infer", "read:infer", "Read images with an exported model.",
                         "infer --rec_model_dir=inference --image_dir=photos --use_onnx=True")
    add = infer.add_argument
    add("--rec_model_dir", type=Path, required=True, help="the export's folder")
    add("--image_dir", type=Path, required=True, help="an image, or a folder or list of them")
    add("--rec_batch_num", type=positive, default=6, help="images at a time (default: 6)")
    add("--use_onnx", type=boolean, default=False, help="ONNX Runtime, not Paddle Inference")
    add("--use_gpu", type=boolean, help="default: the GPU if there is one")
    add("--enable_mkldnn", type=boolean, default=False, help="oneDNN, on the CPU")
    add("--cpu_threads", type=positive, help="default and most: one a core")
    add("--use_tensorrt", type=boolean, default=False, help="TensorRT, on the GPU")
    add("--precision", choices=PRECISIONS, default="fp32", help="default: fp32")
    add("--benchmark", type=boolean, default=False, help="warm up first, and print timings")
    add("--save_log_path", type=Path, help="a folder for infer.log")
    for flag in ("rec_char_dict_path", "rec_image_shape", "rec_algorithm"):
        add(f"--{flag}", help="checked against the export")
    add("--use_space_char", type=boolean, help="checked against the export")
    add("--warmup", type=boolean, default=False, help="run one batch before the timing")
    add("--gpu_id", type=first_card, help=argparse.SUPPRESS)
    for flag in UNSUPPORTED_FLAGS:
        add(f"--{flag}", type=off, help=argparse.SUPPRESS)
    for flag in IGNORED_FLAGS.split():
        add(f"--{flag}", nargs="*", help=argparse.SUPPRESS)
    _add_skipping(infer)
    _add_results(infer)


def _add_renderer(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--seed", type=int, default=1024, help="default: 1024")
    add("--fonts", type=Path, nargs="+", default=[], metavar="PATH",
        help="font files or folders (default: matplotlib's)")
    add("--words", type=Path, nargs="+", default=[], metavar="FILE",
        help="word lists (default: a short English one)")
    add("--street", action="store_true", help="harder words, as a street's signs show them")
    add("--documents", action="store_true",
        help="mix in running text, prices, dates and long numbers, and some loose crops")


def _add_data_commands(commands: Commands) -> None:
    commands = commands.group("data", "Render, pack and audit labelled sets.",
                              "data synth words --count 1000")

    synth = commands.add("synth", "data:synth", "Render labelled words from a seed.",
                         "data synth codes --count 500 --random 0123456789 --length 3 6")
    add = synth.add_argument
    add("out", type=Path, help="a new folder")
    add("--count", type=positive, default=1000, help="default: 1000")
    add("--random", nargs="?", const="", metavar="ALPHABET",
        help="random strings, not words (default alphabet: letters and digits)")
    add("--length", type=positive, nargs=2, default=(3, 10), metavar=("LEAST", "MOST"),
        help="of random strings (default: 3 10)")
    add("--clean", action="store_true", help="straight, sharp text on a flat ground")
    add("--lmdb", action="store_true", help="write an LMDB, not image files")
    _add_renderer(synth)

    pack = commands.add("pack", "data:pack", "Write a label file's samples to an LMDB.",
                        "data pack words/labels.txt words.lmdb")
    add = pack.add_argument
    add("labels", type=Path, help="a label file, or a set's folder")
    add("out", type=Path, help="a new folder")
    _add_label_options(pack)

    check = commands.add("check", "data:check",
                         "Audit a set, or a config's Train and Eval sets. Exits 1 on any finding.",
                         "data check data/train --test data/test")
    add = check.add_argument
    add("set", type=Path, nargs="?", help="a label file, or a folder with sets")
    add("--test", type=Path, metavar="SET", help="also audit this one, and find shared images")
    add("--list", type=Path, metavar="FILE", help="write every finding to this CSV file")
    _add_label_options(check)
    _add_config(check, required=False)


def _add_reference_commands(commands: Commands) -> None:
    commands = commands.group("reference", "Train with the PyTorch reference.",
                              "reference recipe -c rec.yml --out output/model")

    steps = commands.add("steps", "train:reference_steps",
                         "Take the steps that `rscan train` would, and write only the results.",
                         f"reference steps {WEIGHTS} Global.max_steps=5 --results aligned")
    _add_config(steps)
    _add_results(steps)

    recipe = commands.add("recipe", "train:reference_recipe",
                          "Train on endless rendered words. The same command resumes it.",
                          "reference recipe -c test_configs/rec_lite.yml --out output/model")
    add = recipe.add_argument
    add("--out", type=Path, required=True, metavar="PREFIX", help="the checkpoint to write")
    add("--from", dest="start", type=Path, metavar="PREFIX",
        help="go on from this checkpoint, reader or lite; it may be narrower (default: scratch)")
    add("--rate", type=share, default=4e-3, help="the peak learning rate (default: 0.004)")
    add("--steps", type=positive, default=10_000, help="default: 10000")
    add("--batch", type=positive, default=32, help="default: 32")
    add("--workers", type=positive, default=0, help="processes that render (default: none)")
    add("--bfloat16", action="store_true", help="faster on hardware that has it")
    _add_config(recipe)
    _add_renderer(recipe)
# fmt: on


def build_parser() -> argparse.ArgumentParser:
    purpose = "Train, evaluate, export and run the RobustScanner text recogniser."
    parser = new_parser("rscan", purpose, "predict sign.jpg")
    commands = Commands(parser, "rscan.cli")
    _add_init(commands)
    _add_model_commands(commands)
    for add in (_add_extract, _add_infer, _add_data_commands, _add_reference_commands):
        add(commands)
    return parser
