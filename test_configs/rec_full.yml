# The full-size RobustScanner and its published recipe. The full suite names the data.
Global:
  use_gpu: true
  epoch_num: 5
  log_smooth_window: 20
  print_batch_step: 20
  cal_metric_during_train: true
  save_model_dir: ./output/full
  eval_batch_step: [0, 2000]
  character_dict_path: ppocr/utils/dict90.txt
  max_text_length: 40
  use_space_char: false
  rm_symbol: true
Optimizer:
  name: Adam
  lr: {name: Piecewise, decay_epochs: [3, 4], values: [0.001, 0.0001, 0.00001]}
Architecture:
  algorithm: RobustScanner
  Backbone: {name: ResNet31, init_type: KaimingNormal}
  Head: {name: RobustScannerHead, enc_outchannles: 128}
Metric: {name: RecMetric, is_filter: true}
Train:
  dataset:
    name: FolderDataSet
    data_dir: golden/images
    transforms: &transforms
      - RobustScannerRecResizeImg: {image_shape: [3, 48, 48, 160], width_downsample_ratio: 0.25}
  loader: {shuffle: true, batch_size_per_card: 64, drop_last: true, num_workers: 8}
Eval:
  dataset:
    name: FolderDataSet
    data_dir: golden/images
    transforms: *transforms
  loader: {batch_size_per_card: 64}
