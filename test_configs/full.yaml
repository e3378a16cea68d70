# The published recipe on the published data, held to the published accuracy.
format: 1
name: full
cwd: ..
modes: [whole_train_whole_infer, whole_infer]
tolerances: golden/tolerances.json
vars:
  config: test_configs/rec_full.yml
  gpus: 1
  overrides: [] # more keys for training, as in --set 'overrides=Global.epoch_num=1'
  images: golden/images
  weights:
    whole_train_whole_infer: "{train.out}/best_accuracy"
    whole_infer: "{checkpoint}"
inputs:
  train_data:
    modes: [whole_train_whole_infer]
    help: >
      The published model learnt from MJSynth, SynthText, SynthAdd and real words. Put each in a
      folder below DIR, as an LMDB or as images with a labels.txt. See docs/nightly.md.
  checkpoint:
    modes: [whole_infer]
    help: >
      Name full-size weights, such as best_accuracy from PaddleOCR's published
      rec_r31_robustscanner.tar. See docs/nightly.md.
sets:
  required: >
    Get the test sets IIIT5K, SVT, IC13, IC15, SVTP and CUTE80, and put each in a folder of that
    name below DIR. See docs/nightly.md.
  margin: 0.03
  mean_margin: 0.01
  known: # the Paddle port's figures
    iiit5k: {published: 0.956, also: [iiit5k_3000]}
    svt: {published: 0.904}
    ic13: {published: 0.932, also: [ic13_1015]}
    ic15: {published: 0.772, also: [ic15_2077]}
    svtp: {published: 0.817}
    cute80: {published: 0.885, also: [ct80]}
steps:
  train:
    modes: [whole_train_whole_infer]
    stage: train
    device: "{run_device}"
    requires: [paddle]
    ranks: "{gpus}"
    threads: all
    run: >
      rscan train -c {config} -o Global.use_gpu={use_gpu} Global.save_model_dir={out}
      Train.dataset.data_dir={train_data} Eval.dataset.data_dir={data} {overrides}
    on_resume: {file: latest.states, add: "Global.checkpoints={out}/latest"}
    timeout: 14d
    checks:
      - speed: {name: ips}
  score:
    stage: eval
    each_set: true
    device: "{run_device}"
    requires: [paddle]
    threads: all
    run: >
      rscan eval -c {config} --data {set}
      -o Global.use_gpu={use_gpu} Global.pretrained_model={weights}
    timeout: 12h
  predict:
    stage: eval
    device: "{run_device}"
    requires: [paddle]
    threads: all
    run: rscan predict --engine eager {images} -c {config} -o Global.use_gpu={use_gpu} Global.pretrained_model={weights}
  export:
    stage: export
    run: rscan export -c {config} -o Global.pretrained_model={weights} Global.save_inference_dir={out}
  infer:
    stage: infer
    matrix: {device: [cpu, gpu], batch: [1, 6]}
    requires: [paddle]
    threads: all
    run: >
      rscan infer --rec_model_dir={export.out} --image_dir={images}
      --use_gpu={use_gpu} --enable_mkldnn=True --rec_batch_num={batch}
    checks:
      - parity: {step: predict}
