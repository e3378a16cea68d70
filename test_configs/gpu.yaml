# The goldens, recorded on a CPU, in each GPU engine and precision. A precision without a stored
# tolerance fails and shows its error; `tipc-harness tolerances RUN --write FILE` then sets one.
format: 1
name: gpu
cwd: ..
tolerances: golden/tolerances.json
vars:
  model: [-c, test_configs/rec_lite.yml]
steps:
  reference:
    stage: eval
    device: gpu
    matrix: {precision: [fp32, tf32, fp16, bf16]}
    run: rscan predict {model} --engine reference --precision {precision} -o Global.use_gpu=True
    requires: [torch]
    reads: &inputs [golden/lite/model.pdparams, golden/images]
    checks: &golden
      - tensors: {golden: golden/lite/logits.npz}
  eager:
    stage: eval
    device: gpu
    matrix: {precision: [fp32, tf32, fp16, bf16]}
    run: rscan predict --engine eager {model} --precision {precision} -o Global.use_gpu=True
    requires: [paddle]
    reads: *inputs
    checks: *golden
  train-amp:
    stage: train
    device: gpu
    run: >
      rscan train {model} -o Global.use_gpu=True Global.save_model_dir={out}
      Global.use_amp=True Global.scale_loss=1024.0 Global.use_dynamic_loss_scaling=True
    requires: [paddle]
    checks:
      - metric: {name: best_acc, at_least: 0.7}
  export:
    stage: export
    run: rscan export {model} -o Global.save_inference_dir={out} --onnx
    requires: [paddle, paddle2onnx]
    reads: *inputs
  infer:
    stage: infer
    device: gpu
    matrix: {tensorrt: [False, True], precision: [fp32, fp16]}
    run: >
      rscan infer --rec_model_dir={export.out} --image_dir=golden/images
      --use_gpu=True --use_tensorrt={tensorrt} --precision={precision}
    requires: [paddle]
    checks: *golden
  infer-onnx:
    stage: infer
    device: gpu
    run: rscan infer --rec_model_dir={export.out} --image_dir=golden/images --use_gpu=True --use_onnx=True
    requires: [onnxruntime]
    checks: *golden
