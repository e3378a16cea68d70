name: own-model
steps:
  train:
    stage: train
    run: python fit.py train {out}/slope.txt
    metrics: {loss: 'loss: (\S+)'}
    checks:
      - metric: {name: loss, at_most: 0.01}
  eval:
    stage: eval
    run: python fit.py eval {train.out}/slope.txt {out}
    metrics: {acc: 'acc: (\S+)'}
    checks:
      - metric: {name: acc, at_least: 0.6}
      - tensors: {name: outputs, golden: golden/outputs.npz, atol: 1e-6}
