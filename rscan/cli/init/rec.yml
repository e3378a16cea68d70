# The model, in PaddleOCR's format. `rscan train -c rec.yml` fine-tunes it.
Global:
  paths_start_here: true # at this file's folder, wherever the command runs
  pretrained_model: %weights
  character_dict_path: %dictionary
  max_text_length: %max_length
  rm_symbol: %rm_symbol
  epoch_num: 10
  eval_batch_step: [0, %evaluate_every]
  save_model_dir: output
Optimizer:
  lr: {name: Cosine, learning_rate: 0.0001}
  clip_norm_global: 5
Architecture:
  Backbone: %backbone
  Head: %head
Metric:
  is_filter: %is_filter # true ignores case and symbols
  ignore_space: %ignore_space
Train:
  dataset: # keep it apart from the sets that are scored, or their accuracy will flatter
    %training_set
    transforms:
      - DecodeImage: {img_mode: %img_mode}
      - RecAug:
      - RobustScannerRecResizeImg: %resize
  loader: {batch_size_per_card: %batch, shuffle: true, num_workers: 1}
Eval:
  dataset:
    %dataset
    transforms:
      - DecodeImage: {img_mode: %img_mode}
      - RobustScannerRecResizeImg: %resize
  loader: {batch_size_per_card: 8, num_workers: 1}
