# The golden checkpoint in int8 beside float32. Add --data to hold it to 99% on real sets.
format: 1
name: int8
cwd: ..
tolerances: golden/tolerances.json
vars:
  config: test_configs/rec_lite.yml
steps:
  render:
    stage: export
    run: rscan data synth {out}/set --count 128 --seed 5
  export:
    stage: export
    run: >
      rscan export -c {config} -o Global.save_inference_dir={out}
      --precision int8 --calibration {render.out}/set
    requires: [paddle2onnx, onnxruntime]
  infer:
    stage: infer
    matrix: {precision: [fp32, int8]}
    run: >
      rscan infer --rec_model_dir={export.out} --image_dir=golden/images
      --use_onnx=True --use_gpu=False --precision={precision}
    reads: [golden/lite/model.pdparams, golden/images]
    checks:
      - tensors: {golden: golden/lite/logits.npz, most_ties: 0.15}
  score:
    stage: eval
    each_set: true
    run: rscan eval -c {config} --engine onnx --export {export.out} --data {set}
  score-int8:
    stage: eval
    dataset: int8
    each_set: true
    run: rscan eval -c {config} --engine onnx --export {export.out} --data {set} --precision int8
    checks:
      - retains: {step: score, share: 0.99}
