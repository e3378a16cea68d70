# Run on every change: the golden checkpoint through every engine, then TIPC's chain of
# train, eval, export and infer. The steps that can say where a fault lies come first.
format: 1
name: lite
cwd: ..
tolerances: golden/tolerances.json
preload: rscan.preload
vars:
  config: test_configs/rec_lite.yml
  logits: golden/lite/logits.npz
  samples: golden/lite/samples.csv
  contextless_floor: 0.3
  floor: 0.7
sets:
  known: # The published figures are the full-size model's. They are shown, and gate nothing.
    svt: {published: 0.904}
    svtp: {published: 0.817}
    cute80: {published: 0.885}
steps:
  eval:
    stage: eval
    dataset: golden
    run: rscan eval -c {config} --engine eager --layers
    reads: &inputs [golden/lite/model.pdparams, golden/images]
    timeout: &limit 5m
    # One label is `café`, on purpose.
    expected_warnings: &accent ["have characters outside the charset"]
    checks:
      - fingerprints: {group: layer, golden: golden/lite/layers.npz}
      - watch: {golden: golden/lite/watched/eval.npz}
      - tensors: {golden: "{logits}"}
      - samples: {golden: "{samples}"}
      - metrics: {golden: golden/lite/metrics.json, names: [acc, norm_edit_dis, samples, unfiltered]}
      - no_worse: {baseline: "{samples}"}
      - metric: {name: acc, at_least: "{floor}"}
      - speed: {}
  train:
    modes: &training [lite_train_lite_infer, lite_train_whole_infer, whole_train_whole_infer]
    stage: train
    run: rscan train -c {config} -o Global.save_model_dir={out}
    reads: *inputs
    timeout: *limit
    expected_warnings: *accent
    checks:
      - fingerprints: {group: batch, golden: golden/lite/training.npz}
      - fingerprints: {group: gradient, golden: golden/lite/training.npz}
      - curve: {golden: golden/lite/curve.csv}
      - fingerprints: {group: moment1, golden: golden/lite/training.npz}
      - fingerprints: {group: moment2, golden: golden/lite/training.npz}
      - fingerprints: {group: state, golden: golden/lite/training.npz}
      - watch: {golden: golden/lite/watched/train.npz}
      - speed: {name: ips}
  export:
    stage: export
    run: rscan export -c {config} -o Global.save_inference_dir={out}
    reads: *inputs
    timeout: *limit
  export-onnx:
    stage: export
    run: rscan export -c {config} -o Global.save_inference_dir={out} --onnx
    requires: [paddle2onnx]
    reads: *inputs
    timeout: *limit
  infer:
    stage: infer
    engine: paddle
    matrix: {device: [cpu], onednn: [False, True], batch: [1, 6]}
    run: &infer >
      rscan infer --rec_model_dir={export.out} --image_dir=golden/images
      --use_gpu={use_gpu} --enable_mkldnn={onednn} --rec_batch_num={batch}
    requires: [paddle]
    timeout: *limit
    checks:
      - watch: {golden: "golden/lite/watched/infer-onednn_{onednn}-batch{batch}.npz"}
      - &logits {tensors: {golden: "{logits}"}}
      - &samples {samples: {golden: "{samples}"}}
  infer-gpu:
    stage: infer
    engine: paddle
    device: gpu
    matrix: {onednn: [False], batch: [1, 6]}
    run: *infer
    requires: [paddle]
    timeout: *limit
    checks: [*logits, *samples]
  infer-onnx:
    stage: infer
    matrix: {batch: [1, 6]}
    run: >
      rscan infer --rec_model_dir={export-onnx.out} --image_dir=golden/images
      --use_gpu=False --use_onnx=True --rec_batch_num={batch}
    requires: [onnxruntime]
    timeout: *limit
    checks:
      - watch: {golden: "golden/lite/watched/infer-onnx-batch{batch}.npz"}
      - *logits
      - *samples
  eval-gpu:
    stage: eval
    engine: eager
    device: gpu
    run: rscan eval -c {config} --engine eager --layers -o Global.use_gpu=True
    requires: [paddle]
    reads: *inputs
    timeout: *limit
    expected_warnings: *accent
    checks:
      - fingerprints: {group: layer, golden: golden/lite/layers.npz}
      - tensors: {golden: "{logits}"}

  # The settings that the main config leaves at their other value.
  eval-variant:
    stage: eval
    dataset: golden, other settings
    run: >
      rscan eval -c {config} --engine eager --layers
      -o Architecture.Head.mask=False Global.max_text_length=12 Global.rm_symbol=True
      Metric.is_filter=False Eval.loader.batch_size_per_card=5
      Train.dataset.transforms.0.DecodeImage.img_mode=RGB
      Eval.dataset.transforms.0.DecodeImage.img_mode=RGB
    reads: *inputs
    timeout: *limit
    expected_warnings: ["have characters outside", "with rgb=False", "with mask=True"]
    checks:
      - fingerprints: {group: layer, golden: golden/lite/variant.npz}
      - tensors: {golden: golden/lite/variant.npz}
      - samples: {golden: golden/lite/variant.csv}
      - metrics: {golden: golden/lite/variant.json, names: [acc, norm_edit_dis]}

  # Many small cases a step, for all that the small model and its config leave out.
  cases-data:
    stage: eval
    run: python -m test_configs.cases.data
    timeout: *limit
    checks:
      - tensors: {name: exact, golden: golden/lite/cases-data.yaml}
      - fingerprints: {group: batch, golden: &data golden/lite/cases-data.npz}
      # OpenCV's warps differ by 0.0044 between its versions 4.10 and 5.1.
      - fingerprints: {group: warped, golden: *data, rtol: 0.02}
  cases-models:
    stage: eval
    engine: eager
    run: python -m test_configs.cases.models
    reads: *inputs
    timeout: *limit
    checks:
      - fingerprints: {group: layer, golden: &models golden/lite/cases-models.npz}
      - tensors: {golden: *models}
      - tensors: {name: confidence, golden: *models}
      - tensors: {name: exact, golden: golden/lite/cases-models.yaml}
      # Two samples of one distribution: its standard error is 0.02 at most.
      - tensors: {name: spread, golden: *models, atol: 0.12}
  cases-engines:
    stage: infer
    engine: onnx
    run: python -m test_configs.cases.engines
    requires: [paddle2onnx, onnxruntime]
    reads: *inputs
    timeout: *limit
    checks:
      - tensors: {golden: golden/lite/cases-engines.npz}
      - tensors: {name: exact, golden: golden/lite/cases-engines.yaml}
      - metric: {name: int8_error, at_least: 0.02, at_most: 0.2} # 0.09 with ONNX Runtime 1.32
  cases-training:
    modes: *training
    stage: train
    run: python -m test_configs.cases.training
    reads: *inputs
    timeout: *limit
    checks:
      - fingerprints: {group: batch, golden: &tiny golden/lite/cases-training.npz}
      - fingerprints: {group: curve, golden: *tiny}
      - fingerprints: {group: trained, golden: *tiny}
      - fingerprints: {group: moments, golden: *tiny}
      - tensors: {name: logged, golden: *tiny}
      - tensors: {name: exact, golden: golden/lite/cases-training.yaml}
  cases-ranks:
    modes: *training
    stage: train
    run: python -m test_configs.cases.ranks
    reads: *inputs
    timeout: *limit
    checks:
      - fingerprints: {group: curve, golden: &ranks golden/lite/cases-ranks.npz}
      - fingerprints: {group: trained, golden: *ranks}
      - fingerprints: {group: moments, golden: *ranks}
      - tensors: {golden: *ranks}
      - tensors: {name: logged, golden: *ranks}
      - tensors: {name: exact, golden: golden/lite/cases-ranks.yaml}

  # TIPC's chain: the weights that `train` wrote, through every later stage.
  eval-trained:
    modes: *training
    stage: eval
    dataset: golden, after training
    run: rscan eval -c {config} --engine eager --tensors -o Global.pretrained_model={train.out}/latest
    timeout: *limit
    expected_warnings: *accent
    checks:
      - tensors: {golden: golden/lite/trained_logits.npz, tolerance: trained_logits}
      - metric: {name: acc, at_least: "{floor}"}
  export-trained:
    modes: *training
    stage: export
    run: rscan export -c {config} -o Global.checkpoints={train.out}/latest Global.save_inference_dir={out}
    timeout: *limit
  infer-trained:
    modes: *training
    stage: infer
    run: >
      rscan infer --rec_model_dir={export-trained.out} --image_dir=golden/images
      --use_gpu=False --enable_mkldnn=True
    timeout: *limit
    checks:
      - parity: {step: eval-trained}

  # Through an LMDB, and with case and symbols counted.
  pack:
    stage: eval
    run: rscan data pack golden/images {out}/set
    reads: *inputs
    timeout: *limit
  eval-lmdb:
    stage: eval
    dataset: golden, exact match
    run: >
      rscan eval -c {config} --engine onnx --export {export-onnx.out} --data {pack.out}/set
      -o Metric.is_filter=False
    requires: [onnxruntime]
    timeout: *limit
    expected_warnings: *accent
    checks:
      - samples: {golden: golden/lite/lmdb.csv}

  # Random strings, where a decoder cannot lean on context: what RobustScanner was made for.
  render:
    stage: eval
    run: rscan data synth {out}/set --random --count 200 --seed 1 --lmdb
    timeout: *limit
  contextless:
    stage: eval
    dataset: contextless
    run: rscan eval -c {config} --engine onnx --export {export-onnx.out} --data {render.out}/set
    requires: [onnxruntime]
    timeout: *limit
    checks:
      - metric: {name: acc, at_least: "{contextless_floor}"}

  score:
    stage: eval
    each_set: true
    run: rscan eval -c {config} --data {set}
    timeout: 12h
