# What any machine can prove overnight: the model learns from scratch, training repeats and resumes
# to the bit, two ranks work together, the full-size model gets through every stage, and the
# bundled reader still reads.
format: 1
name: nightly
cwd: ..
modes: [whole_train_whole_infer]
tolerances: golden/tolerances.json
vars:
  seed: 1024
  floor: 0.97
  reader_floor: 0.74 # the low end of its interval, as other libraries may render other pixels
  digits: [--random, "0123456789", --length, "2", "5", --clean]
  small:
    - -c
    - test_configs/rec_digits.yml
    - -o
    - Global.seed={seed}
    - Train.dataset.data_dir={render-train.out}/set
    - Eval.dataset.data_dir={render-validation.out}/set
  # Two short epochs with shuffling, augmentation, dropout and evaluations in them.
  short:
    - Global.epoch_num=2
    - Global.eval_batch_step=[0,7]
    - Train.dataset.ratio_list=[0.04]
    - Architecture.Head.hybrid_dec_dropout=0.2
  full: [-c, test_configs/rec_full.yml, -o, Global.use_gpu=False]
sets:
  known: # for the bundled reader, up to a point below what it reads
    svt: {floor: 0.79}
    svtp: {floor: 0.655}
    cute80: {floor: 0.655}
steps:
  render-train:
    stage: train
    run: rscan data synth {out}/set {digits} --count 10000 --seed 1 --lmdb
  render-validation:
    stage: eval
    run: rscan data synth {out}/set {digits} --count 300 --seed 2 --lmdb
  render-test:
    stage: eval
    run: rscan data synth {out}/set {digits} --count 1000 --seed 3

  learn:
    stage: train
    run: rscan train {small} Global.save_model_dir={out}
    on_resume: {file: latest.states, add: "Global.checkpoints={out}/latest"}
    timeout: 25m
    checks:
      - speed: {name: ips}
  eval:
    stage: eval
    dataset: unseen digits
    run: >
      rscan eval {small} Global.pretrained_model={learn.out}/best_accuracy
      --engine eager --data {render-test.out}/set
    checks:
      - metric: {name: acc, at_least: "{floor}"}
  predict:
    stage: eval
    run: rscan predict --engine eager {render-test.out}/set/images {small} Global.pretrained_model={learn.out}/best_accuracy
  export:
    stage: export
    run: >
      rscan export {small} Global.pretrained_model={learn.out}/best_accuracy
      Global.save_inference_dir={out} --onnx
    requires: [paddle2onnx]
  infer:
    stage: infer
    matrix: {device: [cpu, gpu], onnx: [False, True]}
    exclude: [{device: gpu, onnx: True}]
    requires: [paddle]
    run: >
      rscan infer --rec_model_dir={export.out} --image_dir={render-test.out}/set/images
      --use_gpu={use_gpu} --use_onnx={onnx} --enable_mkldnn=True
    checks:
      - parity: {step: predict}

  unbroken:
    stage: train
    run: rscan train {small} {short} Global.save_model_dir={out} Train.loader.num_workers=0
  repeated:
    stage: train
    run: rscan train {small} {short} Global.save_model_dir={out} Train.loader.num_workers=2
    checks:
      - identical: &same {step: unbroken, files: [latest.pdparams, latest.pdopt, latest.states]}
  stopped:
    stage: train
    run: rscan train {small} {short} Global.save_model_dir={out} Global.max_steps=9
  resumed:
    stage: train
    run: rscan train {small} {short} Global.save_model_dir={out} Global.checkpoints={stopped.out}/latest
    checks:
      - identical: *same
  two-ranks:
    stage: train
    ranks: 2
    run: rscan train {small} {short} Global.save_model_dir={out}
    timeout: 5m
    checks:
      - metric: {name: steps, at_least: 12, at_most: 12}

  # Two steps cannot train it, so this shows that the stages run and agree, not that it reads.
  full-render:
    stage: eval
    run: rscan data synth {out}/set --count 4
  full-train:
    stage: train
    run: >
      rscan train {full} Global.save_model_dir={out} Global.epoch_num=1 Global.max_steps=2
      Train.loader.batch_size_per_card=2
    checks:
      - metric: {name: steps, at_least: 2}
  full-predict:
    stage: eval
    run: rscan predict --engine eager {full-render.out}/set/images {full} Global.pretrained_model={full-train.out}/latest
  full-eval:
    stage: eval
    dataset: full size, untrained
    run: rscan eval {full} Global.pretrained_model={full-train.out}/latest --data {full-render.out}/set
    checks:
      - metric: {name: samples, at_least: 4}
  full-export:
    stage: export
    run: rscan export {full} Global.checkpoints={full-train.out}/latest Global.save_inference_dir={out}
  full-infer:
    stage: infer
    run: >
      rscan infer --rec_model_dir={full-export.out} --image_dir={full-render.out}/set/images
      --use_gpu=False --enable_mkldnn=True
    checks:
      - parity: {step: full-predict}

  reader-render:
    stage: eval
    run: rscan data synth {out}/set --street --documents --count 1000 --seed 100 --lmdb
  reader:
    stage: eval
    dataset: rendered words
    run: rscan eval -c reader --data {reader-render.out}/set
    checks:
      - metric: {name: acc, at_least: "{reader_floor}"}
  reader-score:
    stage: eval
    each_set: true
    run: rscan eval -c reader --data {set}
