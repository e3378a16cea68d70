# Goldens show that nothing changed. This shows that it is right: two implementations agree.
format: 1
name: align
cwd: ..
tolerances: golden/tolerances.json
vars:
  model: [-c, test_configs/rec_lite.yml]
steps:
  reference-fp64:
    stage: eval
    run: rscan predict {model} --engine reference --precision fp64
    requires: [torch]
  eager:
    stage: eval
    run: rscan predict {model} --engine eager
    checks:
      - parity: {step: reference-fp64}
  engine:
    stage: infer
    matrix: {engine: [reference, paddle, onnx]}
    run: rscan predict {model} --engine {engine}
    requires: [paddle2onnx, onnxruntime]
    checks: &as_exact_as_eager
      - parity: {step: reference-fp64}
      - error_ratio: {exact: reference-fp64, yardstick: eager, at_most: 3}
  export:
    stage: export
    run: rscan export {model} -o Global.save_inference_dir={out}
  paddle-without-onednn:
    stage: infer
    run: rscan infer --rec_model_dir={export.out} --image_dir=golden/images --use_gpu=False
    checks: *as_exact_as_eager

  reference-steps:
    stage: train
    run: rscan reference steps {model} -o Global.max_steps=5
    requires: [torch]
  paddle-steps:
    stage: train
    run: rscan train {model} -o Global.max_steps=5 Global.save_model_dir={out}
    checks:
      - curve: {step: reference-steps}
      - fingerprints: {group: gradient, step: reference-steps}
      - fingerprints: {group: state, step: reference-steps}
