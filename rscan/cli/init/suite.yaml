# `tipc-harness golden update suite.yaml` records the goldens and their limits, in golden/.
# `tipc-harness run suite.yaml` is then red if the model computes anything else.
preload: rscan.preload # steps share one import of Paddle
steps:
  layers: # on a sample of the first set; a red check names the first layer that differs
    stage: eval
    dataset: a sample
    run: rscan eval -c rec.yml --sample 48 --layers
    checks:
      - fingerprints: {group: layer}
      - tensors: {name: logits}
  export:
    stage: export
    run: rscan export -c rec.yml -o Global.save_inference_dir={out}
  exported: # must agree with the checkpoint
    stage: infer
    dataset: a sample
    run: rscan eval -c rec.yml --sample 48 --tensors --engine paddle --export {export.out}
    checks:
      - parity: {step: layers}
%scores
