"""Mistakes that people make in a recogniser, each as one edit of the source."""

from typing import NamedTuple

from benchmarks.scratch import Edit


class Fault(NamedTuple):
    kind: str
    name: str
    edit: Edit
    place: str  # the first layer that it changes, for those that change one


FAULTS: list[Fault] = []


def _add(kind: str, file: str, *faults: tuple[str, ...]) -> None:
    for name, old, new, *place in faults:
        FAULTS.append(Fault(kind, name, Edit(file, old, new), "".join(place)))


# fmt: off
_add("preprocessing", "data/images/preprocess.py",
    ("colour order swapped", "image.transpose(2, 0, 1)", "image.transpose(2, 0, 1)[::-1]", "input"),
    ("bicubic filter", "INTER_LINEAR", "INTER_CUBIC", "input"),
    ("exact bilinear filter", "INTER_LINEAR", "INTER_LINEAR_EXACT", "input"),
    ("width rounded down", "round(natural /", "int(natural /", "input"),
    ("floor for ceil", "math.ceil(", "math.floor(", "input"),
    ("no least width", "max(rounded, spec.min_width)", "max(rounded, 8)", "input"),
    ("grey padding", "    for slot, image in", "    canvas += 128\n    for slot, image in", "input"),
    ("scaled by 128", "127.5", "128", "input"),
    ("valid ratio one column wide", "[image.shape[1] / spec", "[(image.shape[1] + 4) / spec", "valid_ratio"),
)
_add("preprocessing", "data/images/decode.py",
    ("EXIF rotation ignored", "cv2.IMREAD_COLOR", "cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION", "input"),
    ("alpha dropped", "if not image.has_transparency_data:", "if True:", "input"),
    ("16 bits clipped", ">> 8", ">> 0", "input"),
)
_add("model", "model/backbone.py",
    ("norm epsilon 1e-3", "BatchNorm2D(width,", "BatchNorm2D(width, epsilon=1e-3,", "stem"),
    ("norm momentum 0.99", "BatchNorm2D(width,", "BatchNorm2D(width, momentum=0.99,"),
    ("reflected borders", "padding=size // 2,", "padding=size // 2, padding_mode='reflect',", "stem"),
    ("average pooling", "F.max_pool2d", "F.avg_pool2d", "stage2"),
    ("ReLU before the shortcut", "F.relu(self.bn2(self.conv2(y)) + shortcut)", "F.relu(self.bn2(self.conv2(y))) + shortcut", "stage2"),
    ("one stage 0.1% larger", '            observe(f"stage', '            x = x * (1.001 if stage == 4 else 1)\n            observe(f"stage', "stage4"),
    ("one stage's rows flipped", '            observe(f"stage', '            x = x.flip(2) if stage == 5 else x\n            observe(f"stage', "stage5"),
)
_add("model", "model/head.py",
    ("mask off by one", "column >= visible", "column > visible", "mask"),
    ("mask dropped", "HIDDEN_SCORE if self.spec.mask else 0.0", "0.0", "mask"),
    ("mask option ignored", "HIDDEN_SCORE if self.spec.mask else 0.0", "HIDDEN_SCORE", "mask"),
    ("branches swapped", "[hybrid, position], axis=2", "[position, hybrid], axis=2", "fusion"),
    ("attention scaled", "paddle.matmul(queries, keys) +", "paddle.matmul(queries, keys) / keys.shape[1] ** 0.5 +", "hybrid_glimpse"),
    ("position off by one", "self.embedding.weight, steps)", "self.embedding.weight, steps + 1)", "position_glimpse"),
    ("position branch given plain keys", "memory.position_keys, memory", "memory.keys, memory", "position_glimpse"),
    ("rows scanned right to left", "self.rnn(rows)[0]", "self.rnn(rows.flip(1))[0].flip(1)", "position_keys"),
    ("GELU in the mixer", "nn.ReLU()", "nn.GELU()", "position_keys"),
    ("gate halves swapped", "content, gate = paddle", "gate, content = paddle", "fusion"),
    ("LSTM gates in another order", "input_gate, forget_gate, candidate,", "forget_gate, input_gate, candidate,", "hybrid_query"),
    ("classifier bias dropped", "affine(self.prediction, fused)", "affine(self.prediction, fused) - self.prediction.bias.detach()", "classifier"),
    ("gradient cut at the keys", "position_aware_module(encoded)", "position_aware_module(encoded.detach())"),
)
_add("decoding", "model/head.py",
    ("state not carried", "logits, *carried]", "logits, *state]", "hybrid_query at step 2"),
    ("wrong start token", "reading * charset.start", "reading * charset.unknown", "hybrid_query"),
    ("one step too few", "step < spec.max_length,", "step < spec.max_length - 1,"),
)
_add("decoding", "config/charset.py",
    ("confidence is the least, not the mean", "top_probability.mean()", "top_probability.min()"),
    ("confidence counts the end token", "logits[:length].astype", "logits[: length + 1].astype"),
)
_add("charset", "config/charset.py",
    ("two letters exchanged in print", "else self.characters[t] for", "else self.characters[t].replace('l', 'I') for"),
    ("unknown characters kept in targets", "[self.ids[character] for character in label if character in self.ids]", "[self.ids.get(character, self.unknown) for character in label]"),
    ("targets lower-cased", "for character in label if", "for character in label.lower() if"),
)
_add("loss", "model/network.py",
    ("label smoothing", "ignore_index=padding)", "ignore_index=padding) * 0.99 - 0.01 * F.log_softmax(logits).mean()"),
    ("mean over padding too", "ignore_index=padding)", "ignore_index=padding, reduction='none').mean()"),
    ("target not shifted", "following = targets[:, 1:]", "following = targets[:, :-1]"),
)
_add("optimiser", "training/optimiser.py",
    ("beta1 0.85", "beta1=section.beta1,", "beta1=0.85,"),
    ("beta2 0.99", "beta2=section.beta2,", "beta2=0.99,"),
    ("epsilon 1e-4", "epsilon=section.epsilon,", "epsilon=1e-4,"),
    ("weight decay dropped", "L2Decay(decay) if decay", "L2Decay(decay) if not decay"),
    ("gradients never cleared", "        self.adam.clear_grad(set_to_zero=False)\n", ""),
    ("rate logged but not set", "self.adam.set_lr(rate)", "self.adam.set_lr(1e-4)"),
    ("training in evaluation mode", "inputs = map(", "self.network.backbone.eval()\n        inputs = map("),
)
_add("schedule", "training/schedule.py",
    ("decay one step late", "step >= epoch * per_epoch", "step > epoch * per_epoch"),
)
_add("checkpoint", "training/trainer.py",
    ("saved in half precision", "path, self.network.weights(),", "path, {k: v.astype('f2') for k, v in self.network.weights().items()},"),
)
_add("metric", "evaluation/metrics.py",
    ("1e-5 added to the count", "correct / samples,", "correct / (samples + 1e-5),"),
    ("case counted", '_NOT_ALPHANUMERIC.sub("", text).lower()', '_NOT_ALPHANUMERIC.sub("", text)'),
    ("distance over the label's length", "Levenshtein.normalized_distance(pair.label, pair.text)", "Levenshtein.distance(pair.label, pair.text) / len(pair.label)"),
    ("a prefix counts as correct", "self.label == self.text", "self.label.startswith(self.text[:4])"),
    ("emptied labels match anything", "if label and not self._filtered(label):", "if False:"),
    ("spaces counted", "if self.ignore_space:", "if False:"),
)
_add("data", "data/batches.py",
    ("one order for every epoch", "_random(self.seed, epoch)", "_random(self.seed, 0)"),
    ("last partial batch kept", "rest and not self.loader.drop_last", "rest"),
    ("augmentation skipped", "if self.odds is None:", "if True:"),
)
_add("data", "data/sets.py",
    ("LMDB labels one out", 'b"label-%09d" % number', 'b"label-%09d" % max(number - 1, 1)'),
    ("last sample dropped", "min(at + size, len(self))", "min(at + size, len(self) - 1)"),
)
_add("data", "data/labels.py",
    ("labels cut at a space", "return path.strip(), label.strip()", "return path.strip(), label.split()[0]"),
)
_add("batching", "model/head.py",
    ("stops when one sample has ended", "reading.sum().reshape", "reading.min().reshape"),
    ("ended samples keep reading", "scores * reading.reshape([-1, 1, 1])", "scores"),
)
_add("batching", "engines/inference.py",
    ("one valid ratio for the batch", "copy_from_cpu(valid_ratio)", "copy_from_cpu(valid_ratio * 0 + valid_ratio.max())"),
)
_add("export", "export/static.py",
    ("exported without the mask", "(weights), spec)", "(weights), ModelSpec.from_json(spec.to_json() | {'mask': False}))"),
)
_add("export", "export/convert.py",
    ("record has another least width", "write_record(draft, spec)", "write_record(draft, ModelSpec.from_json(spec.to_json() | {'min_width': 32}))"),
)
_add("export", "engines/onnx.py",
    ("ONNX given no valid ratio", '"valid_ratio": valid_ratio}', '"valid_ratio": valid_ratio * 0 + 1}'),
)
_add("precision", "model/network.py",
    ("weights loaded through fp16", "set_value(array)", "set_value(array.astype('f2').astype('f4'))", "stem"),
)
_add("precision", "engines/inference.py",
    ("logits returned through fp16", "output.copy_to_cpu(),", "output.copy_to_cpu().astype('f2'),"),
)
_add("precision", "engines/onnx.py",
    ("ONNX input through fp16", '{"image": images,', '{"image": images.astype("f2").astype("f4"),'),
)
# fmt: on
