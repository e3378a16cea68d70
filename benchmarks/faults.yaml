# Mistakes that people make in a recogniser, each as one edit. For `tipc-harness prove --faults`.
# `place` is the first layer that the fault changes, for those that change one.
format: 1
faults:
  - name: "preprocessing: colour order swapped"
    file: ../rscan/data/images/preprocess.py
    old: "image.transpose(2, 0, 1)"
    new: "image.transpose(2, 0, 1)[::-1]"
    place: layer/input
  - name: "preprocessing: bicubic filter"
    file: ../rscan/data/images/preprocess.py
    old: "INTER_LINEAR"
    new: "INTER_CUBIC"
    place: layer/input
  - name: "preprocessing: exact bilinear filter"
    file: ../rscan/data/images/preprocess.py
    old: "INTER_LINEAR"
    new: "INTER_LINEAR_EXACT"
    place: layer/input
  - name: "preprocessing: width rounded down"
    file: ../rscan/data/images/preprocess.py
    old: "round(natural /"
    new: "int(natural /"
    place: layer/input
  - name: "preprocessing: floor for ceil"
    file: ../rscan/data/images/preprocess.py
    old: "math.ceil("
    new: "math.floor("
    place: layer/input
  - name: "preprocessing: no least width"
    file: ../rscan/data/images/preprocess.py
    old: "max(rounded, spec.min_width)"
    new: "max(rounded, 8)"
    place: layer/input
  - name: "preprocessing: grey padding"
    file: ../rscan/data/images/preprocess.py
    old: "    for slot, image in"
    new: "    canvas += 128\n    for slot, image in"
    place: layer/input
  - name: "preprocessing: scaled by 128"
    file: ../rscan/data/images/preprocess.py
    old: "127.5"
    new: "128"
    place: layer/input
  - name: "preprocessing: valid ratio one column wide"
    file: ../rscan/data/images/preprocess.py
    old: "[image.shape[1] / spec"
    new: "[(image.shape[1] + 4) / spec"
    place: layer/valid_ratio
  - name: "preprocessing: EXIF rotation ignored"
    file: ../rscan/data/images/decode.py
    old: "cv2.IMREAD_COLOR"
    new: "cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION"
    place: layer/input
  - name: "preprocessing: alpha dropped"
    file: ../rscan/data/images/decode.py
    old: "if not image.has_transparency_data:"
    new: "if True:"
    place: layer/input
  - name: "preprocessing: 16 bits clipped"
    file: ../rscan/data/images/decode.py
    old: ">> 8"
    new: ">> 0"
    place: layer/input
  - name: "model: norm epsilon 1e-3"
    file: ../rscan/model/backbone.py
    old: "BatchNorm2D(width,"
    new: "BatchNorm2D(width, epsilon=1e-3,"
    place: layer/stem
  - name: "model: norm momentum 0.99"
    file: ../rscan/model/backbone.py
    old: "BatchNorm2D(width,"
    new: "BatchNorm2D(width, momentum=0.99,"
  - name: "model: reflected borders"
    file: ../rscan/model/backbone.py
    old: "padding=size // 2,"
    new: "padding=size // 2, padding_mode='reflect',"
    place: layer/stem
  - name: "model: average pooling"
    file: ../rscan/model/backbone.py
    old: "F.max_pool2d"
    new: "F.avg_pool2d"
    place: layer/stage2
  - name: "model: ReLU before the shortcut"
    file: ../rscan/model/backbone.py
    old: "F.relu(self.bn2(self.conv2(y)) + shortcut)"
    new: "F.relu(self.bn2(self.conv2(y))) + shortcut"
    place: layer/stage2
  - name: "model: one stage 0.1% larger"
    file: ../rscan/model/backbone.py
    old: "            observe(f\"stage"
    new: "            x = x * (1.001 if stage == 4 else 1)\n            observe(f\"stage"
    place: layer/stage4
  - name: "model: one stage's rows flipped"
    file: ../rscan/model/backbone.py
    old: "            observe(f\"stage"
    new: "            x = x.flip(2) if stage == 5 else x\n            observe(f\"stage"
    place: layer/stage5
  - name: "model: mask off by one"
    file: ../rscan/model/head.py
    old: "column >= visible"
    new: "column > visible"
    place: layer/mask
  - name: "model: mask dropped"
    file: ../rscan/model/head.py
    old: "HIDDEN_SCORE if self.spec.mask else 0.0"
    new: "0.0"
    place: layer/mask
  - name: "model: mask option ignored"
    file: ../rscan/model/head.py
    old: "HIDDEN_SCORE if self.spec.mask else 0.0"
    new: "HIDDEN_SCORE"
    place: layer/mask
  - name: "model: branches swapped"
    file: ../rscan/model/head.py
    old: "[hybrid, position], axis=2"
    new: "[position, hybrid], axis=2"
    place: layer/fusion
  - name: "model: attention scaled"
    file: ../rscan/model/head.py
    old: "paddle.matmul(queries, keys) +"
    new: "paddle.matmul(queries, keys) / keys.shape[1] ** 0.5 +"
    place: layer/hybrid_glimpse
  - name: "model: position off by one"
    file: ../rscan/model/head.py
    old: "self.embedding.weight, steps)"
    new: "self.embedding.weight, steps + 1)"
    place: layer/position_glimpse
  - name: "model: position branch given plain keys"
    file: ../rscan/model/head.py
    old: "memory.position_keys, memory"
    new: "memory.keys, memory"
    place: layer/position_glimpse
  - name: "model: rows scanned right to left"
    file: ../rscan/model/head.py
    old: "self.rnn(rows)[0]"
    new: "self.rnn(rows.flip(1))[0].flip(1)"
    place: layer/position_keys
  - name: "model: GELU in the mixer"
    file: ../rscan/model/head.py
    old: "nn.ReLU()"
    new: "nn.GELU()"
    place: layer/position_keys
  - name: "model: gate halves swapped"
    file: ../rscan/model/head.py
    old: "content, gate = paddle"
    new: "gate, content = paddle"
    place: layer/fusion
  - name: "model: LSTM gates in another order"
    file: ../rscan/model/head.py
    old: "input_gate, forget_gate, candidate,"
    new: "forget_gate, input_gate, candidate,"
    place: layer/hybrid_query
  - name: "model: classifier bias dropped"
    file: ../rscan/model/head.py
    old: "affine(self.prediction, fused)"
    new: "affine(self.prediction, fused) - self.prediction.bias.detach()"
    place: layer/classifier
  - name: "model: gradient cut at the keys"
    file: ../rscan/model/head.py
    old: "position_aware_module(encoded)"
    new: "position_aware_module(encoded.detach())"
  - name: "decoding: state not carried"
    file: ../rscan/model/head.py
    old: "logits, *carried]"
    new: "logits, *state]"
    place: layer/hybrid_query at step 2
  - name: "decoding: wrong start token"
    file: ../rscan/model/head.py
    old: "reading * charset.start"
    new: "reading * charset.unknown"
    place: layer/hybrid_query
  - name: "decoding: one step too few"
    file: ../rscan/model/head.py
    old: "step < spec.max_length,"
    new: "step < spec.max_length - 1,"
  - name: "decoding: confidence is the least, not the mean"
    file: ../rscan/config/charset.py
    old: "top_probability.mean()"
    new: "top_probability.min()"
  - name: "decoding: confidence counts the end token"
    file: ../rscan/config/charset.py
    old: "logits[:length].astype"
    new: "logits[: length + 1].astype"
  - name: "charset: two letters exchanged in print"
    file: ../rscan/config/charset.py
    old: "else self.characters[t] for"
    new: "else self.characters[t].replace('l', 'I') for"
  - name: "charset: unknown characters kept in targets"
    file: ../rscan/config/charset.py
    old: "                lost += piece"
    new: "                tokens.append(self.unknown)"
  - name: "charset: targets lower-cased"
    file: ../rscan/config/charset.py
    old: "self.tokens(label)[0]"
    new: "self.tokens(label.lower())[0]"
  - name: "loss: label smoothing"
    file: ../rscan/model/network.py
    old: "ignore_index=padding)"
    new: "ignore_index=padding) * 0.99 - 0.01 * F.log_softmax(logits).mean()"
  - name: "loss: mean over padding too"
    file: ../rscan/model/network.py
    old: "ignore_index=padding)"
    new: "ignore_index=padding, reduction='none').mean()"
  - name: "loss: target not shifted"
    file: ../rscan/model/network.py
    old: "following = targets[:, 1:]"
    new: "following = targets[:, :-1]"
  - name: "optimiser: beta1 0.85"
    file: ../rscan/training/optimiser.py
    old: "beta1=section.beta1,"
    new: "beta1=0.85,"
  - name: "optimiser: beta2 0.99"
    file: ../rscan/training/optimiser.py
    old: "beta2=section.beta2,"
    new: "beta2=0.99,"
  - name: "optimiser: epsilon 1e-4"
    file: ../rscan/training/optimiser.py
    old: "epsilon=section.epsilon,"
    new: "epsilon=1e-4,"
  - name: "optimiser: weight decay dropped"
    file: ../rscan/training/optimiser.py
    old: "L2Decay(decay) if decay"
    new: "L2Decay(decay) if not decay"
  - name: "optimiser: gradients never cleared"
    file: ../rscan/training/optimiser.py
    old: "        self.adam.clear_grad(set_to_zero=False)\n"
    new: ""
  - name: "optimiser: rate logged but not set"
    file: ../rscan/training/optimiser.py
    old: "self.adam.set_lr(rate)"
    new: "self.adam.set_lr(1e-4)"
  - name: "optimiser: training in evaluation mode"
    file: ../rscan/training/optimiser.py
    old: "inputs = map("
    new: "self.network.backbone.eval()\n        inputs = map("
  - name: "schedule: decay one step late"
    file: ../rscan/training/schedule.py
    old: "step >= epoch * per_epoch"
    new: "step > epoch * per_epoch"
  - name: "checkpoint: saved in half precision"
    file: ../rscan/training/trainer.py
    old: "path, self.network.weights(),"
    new: "path, {k: v.astype('f2') for k, v in self.network.weights().items()},"
  - name: "metric: 1e-5 added to the count"
    file: ../rscan/evaluation/metrics.py
    old: "correct / samples,"
    new: "correct / (samples + 1e-5),"
  - name: "metric: case counted"
    file: ../rscan/evaluation/metrics.py
    old: "\"LMN\").lower()"
    new: "\"LMN\")"
  - name: "metric: distance over the label's length"
    file: ../rscan/evaluation/metrics.py
    old: "Levenshtein.normalized_distance(pair.label, pair.text)"
    new: "Levenshtein.distance(pair.label, pair.text) / len(pair.label)"
  - name: "metric: a prefix counts as correct"
    file: ../rscan/evaluation/metrics.py
    old: "self.label == self.text"
    new: "self.label.startswith(self.text[:4])"
  - name: "metric: emptied labels match anything"
    file: ../rscan/evaluation/metrics.py
    old: "if not self._filtered(label):"
    new: "if False:"
  - name: "metric: spaces counted"
    file: ../rscan/evaluation/metrics.py
    old: "if self.ignore_space:"
    new: "if False:"
  - name: "data: one order for every epoch"
    file: ../rscan/data/batches.py
    old: "_random(self.seed, epoch)"
    new: "_random(self.seed, 0)"
  - name: "data: last partial batch kept"
    file: ../rscan/data/batches.py
    old: "rest and not self.loader.drop_last"
    new: "rest"
  - name: "data: augmentation skipped"
    file: ../rscan/data/batches.py
    old: "if self.odds is None:"
    new: "if True:"
  - name: "data: LMDB labels one out"
    file: ../rscan/data/sets.py
    old: "b\"label-%09d\" % number"
    new: "b\"label-%09d\" % max(number - 1, 1)"
  - name: "data: last sample dropped"
    file: ../rscan/data/sets.py
    old: "min(at + size, len(self))"
    new: "min(at + size, len(self) - 1)"
  - name: "data: labels cut at a space"
    file: ../rscan/data/labels/forms.py
    old: "path.strip(), label.strip())"
    new: "path.strip(), label.split()[0])"
  - name: "batching: stops when one sample has ended"
    file: ../rscan/model/head.py
    old: "reading.sum().reshape"
    new: "reading.min().reshape"
  - name: "batching: ended samples keep reading"
    file: ../rscan/model/head.py
    old: "scores * reading.reshape([-1, 1, 1])"
    new: "scores"
  - name: "batching: one valid ratio for the batch"
    file: ../rscan/engines/inference.py
    old: "copy_from_cpu(valid_ratio)"
    new: "copy_from_cpu(valid_ratio * 0 + valid_ratio.max())"
  - name: "export: exported without the mask"
    file: ../rscan/export/static.py
    old: "(weights), spec)"
    new: "(weights), ModelSpec.from_json(spec.to_json() | {'mask': False}))"
  - name: "export: record has another least width"
    file: ../rscan/export/convert.py
    old: "write_record(draft, spec)"
    new: "write_record(draft, ModelSpec.from_json(spec.to_json() | {'min_width': 32}))"
  - name: "export: ONNX given no valid ratio"
    file: ../rscan/engines/onnx.py
    old: "\"valid_ratio\": valid_ratio}"
    new: "\"valid_ratio\": valid_ratio * 0 + 1}"
  - name: "precision: weights loaded through fp16"
    file: ../rscan/model/network.py
    old: "set_value(array)"
    new: "set_value(array.astype('f2').astype('f4'))"
    place: layer/stem
  - name: "precision: logits returned through fp16"
    file: ../rscan/engines/inference.py
    old: "output.copy_to_cpu(),"
    new: "output.copy_to_cpu().astype('f2'),"
  - name: "precision: ONNX input through fp16"
    file: ../rscan/engines/onnx.py
    old: "{\"image\": images,"
    new: "{\"image\": images.astype(\"f2\").astype(\"f4\"),"
