# Run on every change: the golden checkpoint through every engine, then TIPC's chain of
# train, eval, export and infer. The steps that can say where a fault lies come first.
format: 1
name: lite
cwd: ..
tolerances: golden/tolerances.json
vars:
  config: test_configs/rec_lite.yml
  logits: golden/lite/logits.npz
  samples: golden/lite/samples.csv
  contextless_floor: 0.1
  floor: 0.5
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
    reads: &inputs [golden/lite/model.pdparams, golden/images, golden/labels.txt, golden/train.txt]
    timeout: &limit 5m
    checks:
      - fingerprints: {group: layer, golden: golden/lite/layers.npz}
      - tensors: {golden: golden/lite/eval_logits.npz}
      - samples: {golden: "{samples}"}
      - metrics: {golden: golden/lite/metrics.json, names: [acc, norm_edit_dis, samples, unfiltered]}
      - no_worse: {baseline: "{samples}"}
      - metric: {name: acc, at_least: "{floor}"}
      - speed: {}
  train:
    stage: train
    run: rscan train -c {config} -o Global.save_model_dir={out}
    reads: *inputs
    timeout: *limit
    checks:
      - fingerprints: {group: batch, golden: golden/lite/training.npz}
      - fingerprints: {group: gradient, golden: golden/lite/training.npz}
      - curve: {golden: golden/lite/curve.csv}
      - fingerprints: {group: moment1, golden: golden/lite/training.npz}
      - fingerprints: {group: moment2, golden: golden/lite/training.npz}
      - fingerprints: {group: state, golden: golden/lite/training.npz}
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
    matrix: {engine: [paddle], device: [cpu, gpu], onednn: ["False", "True"], batch: [1, 6]}
    exclude: [{device: gpu, onednn: "True"}]
    run: >
      rscan infer --rec_model_dir={export.out} --image_dir=golden/images
      --use_gpu={use_gpu} --enable_mkldnn={onednn} --rec_batch_num={batch}
    timeout: *limit
    checks: &inference
      - tensors: {golden: "{logits}"}
      - samples: {golden: golden/lite/texts.csv}
  infer-onnx:
    stage: infer
    matrix: {batch: [1, 6]}
    run: >
      rscan infer --rec_model_dir={export-onnx.out} --image_dir=golden/images
      --use_gpu=False --use_onnx=True --rec_batch_num={batch}
    requires: [onnxruntime]
    timeout: *limit
    checks: *inference
