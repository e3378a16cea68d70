# The full-size model and its published recipe, under the name and paths that PaddleOCR's
# documented commands use. Any key that is left out has its default: see docs/paddleocr.md.
Global:
  use_gpu: true # falls to the CPU where there is none
  epoch_num: 5
  eval_batch_step: [0, 2000]
  cal_metric_during_train: true
  character_dict_path: ppocr/utils/dict90.txt
  max_text_length: 40
  rm_symbol: true
  save_model_dir: ./output/rec/rec_r31_robustscanner/
  save_res_path: ./output/rec/predicts_robustscanner.txt
Optimizer:
  lr: {name: Piecewise, decay_epochs: [3, 4], values: [1.0e-3, 1.0e-4, 1.0e-5]}
Architecture:
  algorithm: RobustScanner
  Backbone: {name: ResNet31, init_type: KaimingNormal}
Metric: {is_filter: true}
Train:
  dataset:
    name: LMDBDataSet
    data_dir: ./train_data/data_lmdb_release/training/
    transforms: &transforms
      - DecodeImage: {img_mode: BGR}
      - SARLabelEncode:
      - RobustScannerRecResizeImg: {image_shape: [3, 48, 48, 160]}
  loader: {batch_size_per_card: 64, shuffle: true, drop_last: true, num_workers: 8}
Eval:
  dataset:
    name: LMDBDataSet
    data_dir: ./train_data/data_lmdb_release/evaluation/
    transforms: *transforms
  loader: {batch_size_per_card: 64, num_workers: 4}
