# The lite suite's small model, and its short training. Paths start at the repository's root.
Global:
  use_gpu: false
  epoch_num: 2
  log_smooth_window: 1
  print_batch_step: 1
  cal_metric_during_train: true
  save_model_dir: ./output/lite
  eval_batch_step: [0, 2000]
  pretrained_model: golden/lite/model
  infer_img: golden/images
  character_dict_path: ppocr/utils/dict90.txt
  max_text_length: 40
  use_space_char: false
  rm_symbol: false
Optimizer:
  name: Adam
  beta1: 0.9
  beta2: 0.999
  lr: {name: Piecewise, decay_epochs: [1], values: [0.0001, 0.00003]}
  regularizer: {name: L2, factor: 0.001}
Architecture:
  model_type: rec
  algorithm: RobustScanner
  Backbone:
    name: ResNet31
    init_type: KaimingNormal
    channels: [8, 8, 24, 48, 96, 96, 96]
    layers: [1, 1, 1, 1]
  Head:
    name: RobustScannerHead
    enc_outchannles: 48
Loss: {name: SARLoss}
PostProcess: {name: SARLabelDecode}
Metric: {name: RecMetric, is_filter: true}
Train:
  dataset:
    name: SimpleDataSet
    data_dir: golden/images
    label_file_list: [golden/images/labels.txt]
    ratio_list: [0.6]
    transforms:
      - DecodeImage: {img_mode: BGR}
      # No warps: their pixels differ between OpenCV's versions, and the golden curve must not.
      - RecAug: {tia_prob: 0, jitter_prob: 0}
      - SARLabelEncode:
      - RobustScannerRecResizeImg: &resize {image_shape: [3, 48, 48, 160], width_downsample_ratio: 0.25}
  loader: {shuffle: true, batch_size_per_card: 8, drop_last: true, num_workers: 1}
Eval:
  dataset:
    name: SimpleDataSet
    data_dir: golden/images
    label_file_list: [golden/images/labels.txt]
    transforms:
      - DecodeImage: {img_mode: BGR}
      - SARLabelEncode:
      - RobustScannerRecResizeImg: *resize
  loader: {shuffle: false, batch_size_per_card: 16, drop_last: false}
