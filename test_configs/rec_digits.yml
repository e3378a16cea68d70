# A model and a task small enough to be learnt from scratch in minutes: strings of digits.
# The nightly suite renders the two sets and names their folders.
Global:
  use_gpu: false
  epoch_num: 2
  log_smooth_window: 50
  print_batch_step: 50
  cal_metric_during_train: true
  save_model_dir: ./output/digits
  save_epoch_step: 2
  eval_batch_step: [0, 156]
  character_dict_path: test_configs/digits.txt
  max_text_length: 8
Optimizer:
  name: Adam
  clip_norm_global: 2
  lr: {name: Cosine, learning_rate: 0.006, warmup_epoch: 0.2}
Architecture:
  algorithm: RobustScanner
  Backbone: {name: ResNet31, channels: [8, 8, 16, 32, 48, 48], layers: [1, 1, 1, 1]}
  Head:
    name: RobustScannerHead
    enc_outchannles: 32
    hybrid_dec_rnn_layers: 2
    position_dec_rnn_layers: 1
Train:
  dataset:
    name: LMDBDataSet
    data_dir: ./output/digits-train
    transforms:
      - RecAug: {tia_prob: 0.1, crop_prob: 0.1, blur_prob: 0.1, jitter_prob: 0.1}
      - RobustScannerRecResizeImg: &resize {image_shape: [3, 16, 16, 64]}
  loader: {shuffle: true, batch_size_per_card: 32, drop_last: true, num_workers: 1}
Eval:
  dataset:
    name: LMDBDataSet
    data_dir: ./output/digits-validation
    transforms:
      - RobustScannerRecResizeImg: *resize
  loader: {batch_size_per_card: 100}
